package main

import (
	"math"

	"github.com/mmcloughlin/avo/reg"
)

func init() { families["arithmetic"] = arithmetic }

const signBit = 1 << 63

func arithmetic(f *family) {
	f.streams = true
	type operation struct {
		name  string
		apply func(*emitter, vector, op) vector
	}
	for _, o := range []operation{
		{"add", (*emitter).add}, {"sub", (*emitter).sub}, {"mul", (*emitter).mul}, {"div", (*emitter).div}, {"max", (*emitter).max},
	} {
		f.kernel(o.name, "dst, x, y []float64", func(e *emitter) {
			e.finish(e.each([]string{"dst", "x", "y"}, func(at []mem) { e.VMOVUPD(o.apply(e, e.load(at[1]), at[2]), at[0]) }))
		})
	}
	for _, o := range []operation{{"addInts", (*emitter).addInt}, {"subInts", (*emitter).subInt}} {
		f.kernel(o.name, "dst, x []int64", func(e *emitter) {
			e.finish(e.each([]string{"dst", "x"}, func(at []mem) { e.VMOVUPD(o.apply(e, e.load(at[0]), at[1]), at[0]) }))
		})
	}
	f.kernel("scale", "dst []float64, a float64, x []float64", func(e *emitter) {
		a := e.broadcast("a")
		e.finish(e.each([]string{"dst", "x"}, func(at []mem) { e.VMOVUPD(e.mul(a, at[1]), at[0]) }))
	})
	f.kernel("addScaled", "dst, x []float64, a float64, y []float64", func(e *emitter) {
		a := e.broadcast("a")
		e.finish(e.each([]string{"dst", "x", "y"}, func(at []mem) { e.VMOVUPD(e.add(e.mul(a, at[2]), at[1]), at[0]) }))
	})
	f.kernel("maxAbs", "x []float64, largest *float64", maxAbs)
	f.kernel("addDigits", "digits *[3]int64, terms []float64, shift0, shift1, shift2 float64, keep uint64", addDigits)
}

// maxAbs compares bits as integers, which puts NaN above everything.
func maxAbs(e *emitter) {
	larger := func(x vector, y op) vector {
		if e.avx512() {
			return e.apply(e.VPMAXSQ, x, y)
		}
		above, result := e.vector(), e.vector()
		e.VPCMPGTQ(x, y, above)
		e.VBLENDVPD(above, y, x, result)
		return result
	}
	x, keep := e.base("x"), e.load(e.table(math.MaxInt64))
	largest := []vector{e.zero(), e.zero(), e.zero(), e.zero()}
	done := e.loop(e.length("x"), len(largest)*e.lanes, func(i reg.Register) {
		for k, l := range largest {
			at := mem{Base: x, Index: i, Scale: 8, Disp: 8 * k * e.lanes}
			e.prefetchBlock(at)
			e.VMOVAPD(larger(l, e.and(keep, at)), l)
		}
	})
	all := e.across(larger, larger(larger(largest[0], largest[1]), larger(largest[2], largest[3])))
	e.VMOVQ(all.AsX(), mem{Base: e.scalar("largest")})
	e.finish(done)
}

func addDigits(e *emitter) {
	shifts := []vector{e.broadcast("shift0"), e.broadcast("shift1"), e.broadcast("shift2")}
	sums, keep := []vector{e.zero(), e.zero(), e.zero()}, e.broadcast("keep")
	done := e.each([]string{"terms"}, func(at []mem) {
		rest := e.and(keep, at[0])
		for k, shift := range shifts {
			shifted := e.add(rest, shift)
			e.VPADDQ(shifted, sums[k], sums[k])
			if k < len(shifts)-1 {
				rest = e.sub(rest, e.sub(shifted, shift))
			}
		}
	})
	digits, total := e.scalar("digits"), e.GP64()
	for k, sum := range sums {
		e.VMOVQ(e.across(e.addInt, sum).AsX(), total)
		e.ADDQ(total, mem{Base: digits, Disp: 8 * k})
	}
	e.finish(done)
}
