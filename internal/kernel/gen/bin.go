package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	families["bin"] = func(f *family) {
		f.kernel("bin", "dst []uint8, values []float64, edges *[256]float64", func(e *emitter) {
			if e.avx512() {
				binByPermutes(e)
			} else {
				binByCarries(e)
			}
		})
	}
}

// binByPermutes fetches each level of the search tree with permutes, which
// beat gathers.
func binByPermutes(e *emitter) {
	dst, values, edges := e.base("dst"), e.base("values"), e.scalar("edges")
	one := e.load(e.table(1))
	e.finish(e.loop(e.length("values"), e.lanes, func(i reg.Register) {
		x, node := e.load(mem{Base: values, Index: i, Scale: 8}), e.load(one)
		var turns []op
		// fetch picks among count edges by the node's low four bits and its earlier turns.
		var fetch func(first, count, turn int) vector
		fetch = func(first, count, turn int) vector {
			if count <= 16 {
				edge := e.load(mem{Base: edges, Disp: 8 * first})
				e.VPERMT2PD(mem{Base: edges, Disp: 8*first + 64}, node, edge)
				return edge
			}
			edge := fetch(first, count/2, turn+1)
			e.assign(edge, turns[turn], fetch(first+count/2, count/2, turn+1))
			return edge
		}
		for level := range 8 {
			right := e.where(comparison{x, greater, fetch(1<<level&^15, 1<<level, 0)})
			if level < 3 {
				turns = append(turns, right)
			}
			e.VPADDQ(node, node, node)
			e.VPADDQ(one, node, right, node)
		}
		e.VPADDQ(one, node, e.where(comparison{x, ordered, x}), node)
		e.VPMOVQB(node, mem{Base: dst, Index: i, Scale: 1})
	}))
}

// binByCarries runs eight scalar searches at once, two instructions a level.
func binByCarries(e *emitter) {
	const searches = 8
	dst, values, edges := e.base("dst"), e.base("values"), e.scalar("edges")
	e.finish(e.loop(e.length("values"), searches, func(i reg.Register) {
		var x [searches]vector
		var node [searches]reg.GPVirtual
		for k := range x {
			x[k], node[k] = e.XMM(), e.GP64()
			e.VMOVSD(mem{Base: values, Index: i, Scale: 8, Disp: 8 * k}, x[k])
			e.MOVQ(operand.U32(1), node[k])
		}
		for range 8 {
			for k := range x {
				edge := e.XMM()
				e.VMOVSD(mem{Base: edges, Index: node[k], Scale: 8}, edge)
				e.VUCOMISD(x[k], edge)
				e.ADCL(node[k].As32(), node[k].As32())
			}
		}
		// NaN sets the carry at every level, so its 255 wraps round to bin 0.
		for k := range x {
			e.INCL(node[k].As32())
			e.MOVB(node[k].As8(), mem{Base: dst, Index: i, Scale: 1, Disp: k})
		}
	}))
}
