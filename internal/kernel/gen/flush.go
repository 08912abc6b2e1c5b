package main

import (
	"github.com/mmcloughlin/avo/operand"
)

func init() {
	families["flush"] = func(f *family) {
		const narrow = "gradients, masses, cells []int64, gradientShift, countBits uint64"
		f.kernel("flushFew", narrow, flushFew)
		f.kernel("flushNarrow", narrow, func(e *emitter) { flushNarrow(e, false) })
		f.kernel("flushMore", narrow, func(e *emitter) { flushNarrow(e, true) })
		f.kernel("flushWide", "gradients, masses, cells []int64", flushWide)
	}
}

// runningSum returns a function that takes one vector after another, and gives the
// sums so far of every step-th word. It doubles a sliding window until that spans
// a vector, which needs no broadcast of a carry.
func (e *emitter) runningSum(step int) func(x vector) vector {
	var before []vector
	for window := step; window < e.lanes; window *= 2 {
		before = append(before, e.zero())
	}
	total := e.zero()
	return func(x vector) vector {
		for k, earlier := range before {
			slid := e.slide(earlier, x, step<<k)
			e.VMOVAPD(x, earlier)
			x = e.addInt(x, slid)
		}
		e.VPADDQ(x, total, total)
		return total
	}
}

// slide returns x moved up by some lanes, with the top ones of earlier under it.
func (e *emitter) slide(earlier, x vector, lanes int) vector {
	slid := e.vector()
	if e.avx512() {
		e.VALIGNQ(operand.U8(8-lanes), earlier, x, slid)
		return slid
	}
	if e.VPERM2I128(operand.U8(0x21), x, earlier, slid); lanes == 1 {
		e.VPALIGNR(operand.U8(8), slid, x, slid)
	}
	return slid
}

// widener returns the vector form of Widen.
func (e *emitter) widener() func(word vector) (gradient, mass vector) {
	shift, countBits := e.broadcast("gradientShift"), e.broadcast("countBits")
	belowGradient := e.spill(e.subInt(e.apply(e.VPSLLVQ, e.load(e.table(1)), shift), e.table(1)))
	bias := e.spill(e.apply(e.VPSRLVQ, e.load(e.table(signBit)), shift))
	return func(word vector) (gradient, mass vector) {
		if e.avx512() {
			gradient = e.apply(e.VPSRAVQ, word, shift)
		} else {
			gradient = e.subInt(e.apply(e.VPSRLVQ, e.xor(word, e.table(signBit)), shift), bias)
		}
		curvature := e.shiftRight(e.and(word, belowGradient), narrowCountBits)
		return gradient, e.addInt(e.apply(e.VPSLLVQ, curvature, countBits), e.and(word, e.table(1<<narrowCountBits-1)))
	}
}

// take loads cells and zeroes them.
func (e *emitter) take(cells mem, zero vector) vector {
	x := e.load(cells)
	e.VMOVUPD(zero, cells)
	return x
}

func flushFew(e *emitter) {
	widen, sum, zero := e.widener(), e.runningSum(1), e.zero()
	e.finish(e.each([]string{"gradients", "masses", "cells"}, func(at []mem) {
		gradient, mass := widen(sum(e.take(at[2], zero)))
		e.VMOVUPD(gradient, at[0])
		e.VMOVUPD(mass, at[1])
	}))
}

func flushNarrow(e *emitter, add bool) {
	widen, sums, zero := e.widener(), []func(vector) vector{e.runningSum(1), e.runningSum(1)}, e.zero()
	e.finish(e.each([]string{"gradients", "masses", "cells"}, func(at []mem) {
		gradient, mass := widen(e.take(at[2], zero))
		for k, x := range []vector{gradient, mass} {
			if x = sums[k](x); add {
				x = e.addInt(x, at[k])
			}
			e.VMOVUPD(x, at[k])
		}
	}))
}

func flushWide(e *emitter) {
	sum, zero, cells := e.runningSum(2), e.zero(), e.base("cells")
	e.finish(e.each([]string{"gradients", "masses"}, func(at []mem) {
		first := e.load(sum(e.take(mem{Base: cells}, zero)))
		gradients, masses := e.deinterleave(first, sum(e.take(mem{Base: cells, Disp: 8 * e.lanes}, zero)))
		e.ADDQ(operand.U32(16*e.lanes), cells)
		e.VMOVUPD(gradients, at[0])
		e.VMOVUPD(masses, at[1])
	}))
}
