package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() { families["histogram"] = histogram }

const (
	maxColumns  = 32
	columnCells = 256 + 8
	// rowsAhead is how far prefetching runs ahead of the adding.
	rowsAhead = 32
)

func histogram(f *family) {
	const parameters = "cells, words []int64, rows []uint32, bins []uint8, stride int, picks []uint8"
	f.sharedKernel("addNarrow", parameters, func(e *emitter) { addRows(e, false, false) })
	f.sharedKernel("addNarrowPicked", parameters, func(e *emitter) { addRows(e, false, true) })
	f.sharedKernel("addWide", parameters, func(e *emitter) { addRows(e, true, true) })
	f.sharedKernel("addSparse", "cells, words []int64, rows []uint32, starts []int, entries []uint32", addSparse)
	f.kernel("flushNarrow", "gradients, masses, cells []int64, keep int64, gradientShift, countBits uint64", flushNarrow)
	f.kernel("flushWide", "gradients, masses, cells []int64, keep int64", flushWide)
}

// addRows has an unrolled loop for every number of columns. The adds are
// scalar: one store a cycle is the limit, and scattering is no faster.
func addRows(e *emitter, wide, picked bool) {
	var picks reg.Register
	if picked {
		picks = e.base("picks")
	}
	cells, words, rows, bins := e.base("cells"), e.base("words"), e.base("rows"), e.base("bins")
	count, stride, columns := e.length("rows"), e.scalar("stride"), e.length("picks")
	lastColumn := e.GP64()
	e.MOVBLZX(mem{Base: e.base("picks"), Index: columns, Scale: 1, Disp: -1}, lastColumn.As32())
	locate := func(at mem) (word mem, rowBins reg.Register) {
		row, offset := e.GP64(), e.GP64()
		e.MOVL(at, row.As32())
		e.MOVQ(row, offset)
		e.IMULQ(stride, offset)
		e.ADDQ(bins, offset)
		if wide {
			e.ADDQ(row, row)
		}
		return mem{Base: words, Index: row, Scale: 8}, offset
	}
	prefetch := func(at mem) {
		word, rowBins := locate(at)
		e.PREFETCHT0(word)
		e.PREFETCHT0(mem{Base: rowBins})
		e.PREFETCHT0(mem{Base: rowBins, Index: lastColumn, Scale: 1})
	}
	lead := e.GP64()
	e.MOVQ(operand.U32(rowsAhead), lead)
	e.loop(lead, 1, func(i reg.Register) { prefetch(mem{Base: rows, Index: i, Scale: 4}) })

	for width := maxColumns; width >= 1; width-- {
		other := e.newLabel()
		e.CMPQ(columns, operand.U8(width))
		e.JNE(other)
		e.finish(e.loop(count, 1, func(i reg.Register) {
			prefetch(mem{Base: rows, Index: i, Scale: 4, Disp: 4 * rowsAhead})
			word, rowBins := locate(mem{Base: rows, Index: i, Scale: 4})
			addRow(e, cells, word, rowBins, picks, width, wide)
		}))
		e.mark(other)
	}
	e.finish(e.zeroScalar())
}

func addRow(e *emitter, cells reg.Register, word mem, rowBins, picks reg.Register, width int, wide bool) {
	narrow, pair := e.GP64(), e.XMM()
	if wide {
		e.VMOVDQU(word, pair)
	} else {
		e.MOVQ(word, narrow)
	}
	four := e.GP64()
	for j := range width {
		bin := e.GP64()
		// Loading four bins at once leaves the load ports to the cells.
		switch {
		case picks != nil:
			e.MOVBLZX(mem{Base: picks, Disp: j}, bin.As32())
			e.MOVBLZX(mem{Base: rowBins, Index: bin, Scale: 1}, bin.As32())
		case j >= width&^3:
			e.MOVBLZX(mem{Base: rowBins, Disp: j}, bin.As32())
		case j%4 == 0:
			e.MOVL(mem{Base: rowBins, Disp: j}, four.As32())
			e.MOVBLZX(four.As8(), bin.As32())
		default:
			e.RORXL(operand.U8(8*(j%4)), four.As32(), bin.As32())
			e.MOVBLZX(bin.As8(), bin.As32())
		}
		if !wide {
			e.ADDQ(narrow, mem{Base: cells, Index: bin, Scale: 8, Disp: 8 * j * columnCells})
			continue
		}
		e.ADDL(bin.As32(), bin.As32())
		cell, sum := mem{Base: cells, Index: bin, Scale: 8, Disp: 16 * j * columnCells}, e.XMM()
		e.VPADDQ(cell, pair, sum)
		e.VMOVDQU(sum, cell)
	}
}

// addSparse fetches a row's start well ahead, and its entries once that has arrived.
func addSparse(e *emitter) {
	cells, words, rows, starts, entries := e.base("cells"), e.base("words"), e.base("rows"), e.base("starts"), e.base("entries")
	count, last := e.length("rows"), e.GP64()
	e.LEAQ(mem{Base: count, Disp: -1}, last)
	e.finish(e.loop(count, 1, func(i reg.Register) {
		row, at, end, word := e.GP64(), e.GP64(), e.GP64(), e.GP64()
		e.MOVL(mem{Base: rows, Index: i, Scale: 4, Disp: 4 * 16}, row.As32())
		e.PREFETCHT0(mem{Base: starts, Index: row, Scale: 8})
		e.PREFETCHT0(mem{Base: words, Index: row, Scale: 8})
		e.LEAQ(mem{Base: i, Disp: 8}, at)
		e.CMPQ(at, last)
		e.CMOVQGT(last, at)
		e.MOVL(mem{Base: rows, Index: at, Scale: 4}, row.As32())
		e.MOVQ(mem{Base: starts, Index: row, Scale: 8}, at)
		e.PREFETCHT0(mem{Base: entries, Index: at, Scale: 4})
		e.PREFETCHT0(mem{Base: entries, Index: at, Scale: 4, Disp: 64})

		e.MOVL(mem{Base: rows, Index: i, Scale: 4}, row.As32())
		e.MOVQ(mem{Base: starts, Index: row, Scale: 8}, at)
		e.MOVQ(mem{Base: starts, Index: row, Scale: 8, Disp: 8}, end)
		e.MOVQ(mem{Base: words, Index: row, Scale: 8}, word)
		next, done := e.newLabel(), e.newLabel()
		e.CMPQ(at, end)
		e.JGE(done)
		e.mark(next)
		e.MOVL(mem{Base: entries, Index: at, Scale: 4}, row.As32())
		e.ADDQ(word, mem{Base: cells, Index: row, Scale: 8})
		e.INCQ(at)
		e.CMPQ(at, end)
		e.JL(next)
		e.mark(done)
	}))
}

// runningSum returns the prefix sums of x on top of carry, and advances carry.
func (e *emitter) runningSum(x, carry, zero vector) vector {
	total := e.vector()
	if e.avx512() {
		for _, lanes := range []uint8{1, 2, 4} {
			moved := e.vector()
			e.VALIGNQ(operand.U8(8-lanes), zero, x, moved)
			x = e.addInt(x, moved)
		}
		e.VPERMQ(x, e.load(e.table(7)), total)
	} else {
		moved := e.vector()
		e.VPSLLDQ(operand.U8(8), x, moved)
		x = e.addInt(x, moved)
		e.VPERMQ(operand.U8(0x55), x, moved)
		e.VPBLENDD(operand.U8(0x0f), zero, moved, moved)
		x = e.addInt(x, moved)
		e.VPERMQ(operand.U8(0xff), x, total)
	}
	x = e.addInt(x, carry)
	e.VPADDQ(total, carry, carry)
	return x
}

// accumulate stores the running sums of each vector, on top of what is kept.
func (e *emitter) accumulate(at []mem, values, carries []vector, keep, zero vector) {
	for k, x := range values {
		e.PREFETCHT0(at[k].Offset(2 * 256 * 8)) // the next column's
		e.VMOVUPD(e.addInt(e.runningSum(x, carries[k], zero), e.and(keep, at[k])), at[k])
	}
}

func flushNarrow(e *emitter) {
	keep, shift, countBits := e.broadcast("keep"), e.broadcast("gradientShift"), e.broadcast("countBits")
	zero, carries := e.zero(), []vector{e.zero(), e.zero()}
	belowGradient := e.subInt(e.apply(e.VPSLLVQ, e.load(e.table(1)), shift), e.table(1))
	bias := e.apply(e.VPSRLVQ, e.load(e.table(signBit)), shift)
	e.finish(e.each([]string{"gradients", "masses", "cells"}, func(at []mem) {
		word := e.load(at[2])
		e.VMOVUPD(zero, at[2])
		var gradient vector
		if e.avx512() {
			gradient = e.apply(e.VPSRAVQ, word, shift)
		} else {
			gradient = e.subInt(e.apply(e.VPSRLVQ, e.xor(word, e.table(signBit)), shift), bias)
		}
		curvature := e.shiftRight(e.and(word, belowGradient), narrowCountBits)
		mass := e.addInt(e.apply(e.VPSLLVQ, curvature, countBits), e.and(word, e.table(1<<narrowCountBits-1)))
		e.accumulate(at, []vector{gradient, mass}, carries, keep, zero)
	}))
}

func flushWide(e *emitter) {
	keep, zero, cells := e.broadcast("keep"), e.zero(), e.base("cells")
	carries := []vector{e.zero(), e.zero()}
	e.finish(e.each([]string{"gradients", "masses"}, func(at []mem) {
		first, second := mem{Base: cells}, mem{Base: cells, Disp: 8 * e.lanes}
		gradients, masses := e.deinterleave(e.load(first), e.load(second))
		e.VMOVUPD(zero, first)
		e.VMOVUPD(zero, second)
		e.ADDQ(operand.U32(16*e.lanes), cells)
		e.accumulate(at, []vector{gradients, masses}, carries, keep, zero)
	}))
}
