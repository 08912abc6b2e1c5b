package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() { families["paths"] = paths }

const eitherIsNaN = operand.U8(0x03)

func paths(f *family) {
	f.kernel("forkPaths", "left, right, earlier []uint64, x []float64, threshold float64, missingRight uint64", func(e *emitter) {
		threshold, missingRight := e.broadcast("threshold"), e.broadcast("missingRight")
		e.finish(e.each([]string{"left", "right", "earlier", "x"}, func(at []mem) {
			open, x := e.shiftRight(e.load(at[2]), 1), e.load(at[3])
			goesRight := e.keepWhere(e.where(comparison{x, greater, threshold}), open)
			e.assign(goesRight, e.where(comparison{x, eitherIsNaN, x}), e.and(open, missingRight))
			e.VMOVUPD(e.subInt(e.addInt(open, open), goesRight), at[0])
			e.VMOVUPD(e.addInt(open, goesRight), at[1])
		}))
	})
	f.kernel("weighPaths", "dst, x []float64, states []uint64, factors [][4]float64", func(e *emitter) {
		dst := e.base("dst")
		e.finish(e.eachState(func(row reg.Register, eachPoint func(func(reg.Register, vector))) {
			eachPoint(func(at reg.Register, product vector) { e.VMOVUPD(product, mem{Base: dst, Index: at, Scale: 8}) })
		}))
	})
	f.kernel("sumPaths", "sums, x []float64, states []uint64, factors [][4]float64", func(e *emitter) {
		sums := e.base("sums")
		e.finish(e.eachState(func(row reg.Register, eachPoint func(func(reg.Register, vector))) {
			place := mem{Base: sums, Index: row, Scale: 8}
			sum := e.load(place)
			eachPoint(func(_ reg.Register, product vector) { e.VADDPD(product, sum, sum) })
			e.VMOVUPD(sum, place)
		}))
	})
}

// eachState runs body on a vector of rows at a time. Its eachPoint gives, for
// every point, x times the factor that each row's state picks.
func (e *emitter) eachState(body func(row reg.Register, eachPoint func(func(at reg.Register, product vector)))) reg.Register {
	x, states, rows, factors, points := e.base("x"), e.base("states"), e.length("states"), e.base("factors"), e.length("factors")
	return e.loop(rows, e.lanes, func(row reg.Register) {
		// Factor s is the pair of 32-bit words 2s and 2s+1.
		low := e.shiftLeft(e.load(mem{Base: states, Index: row, Scale: 8}), 1)
		words := e.or(e.or(low, e.shiftLeft(low, 32)), e.table(1<<32))
		body(row, func(use func(reg.Register, vector)) {
			at, choices := e.GP64(), e.GP64()
			e.MOVQ(row, at)
			e.MOVQ(factors, choices)
			e.loop(points, 1, func(reg.Register) {
				picked := e.vector()
				e.VMOVUPD(mem{Base: choices}, picked.AsY())
				e.VPERMPS(picked, words, picked)
				use(at, e.mul(picked, mem{Base: x, Index: at, Scale: 8}))
				e.ADDQ(rows, at)
				e.ADDQ(operand.U8(32), choices)
			})
		})
	})
}
