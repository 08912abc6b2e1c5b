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

// binByPermutes fetches each level of the search tree with permutes, which beat
// gathers. Several searches share each load of the edges.
func binByPermutes(e *emitter) {
	const searches = 4
	dst, values, edges := e.base("dst"), e.base("values"), e.scalar("edges")
	b, one := bundler{e, searches}, e.load(e.table(1))
	e.finish(e.loop(e.length("values"), searches*e.lanes, func(i reg.Register) {
		x := b.each(func(v int) op {
			at := mem{Base: values, Index: i, Scale: 8, Disp: 64 * v}
			e.PREFETCHT1(at.Offset(4096))
			return e.load(at)
		})
		node := b.each(func(int) op { return e.load(one) })
		// fetch picks among count edges by the nodes' low bits.
		var fetch func(first, count int) bundle
		fetch = func(first, count int) bundle {
			if count <= 16 {
				low, high := e.load(mem{Base: edges, Disp: 8 * first}), e.load(mem{Base: edges, Disp: 8*first + 64})
				return b.each(func(v int) op {
					edge := e.load(low)
					e.VPERMT2PD(high, node[v], edge)
					return edge
				})
			}
			lower, upper := fetch(first, count/2), fetch(first+count/2, count/2)
			for v := range lower {
				isUpper := e.K()
				e.VPTESTMQ(e.table(uint64(count/2)), node[v], isUpper)
				e.assign(lower[v].(vector), isUpper, upper[v].(vector))
			}
			return lower
		}
		for level := range 8 {
			for v, edge := range fetch(1<<level&^15, 1<<level) {
				e.VPADDQ(node[v], node[v], node[v])
				e.VPADDQ(one, node[v], e.where(comparison{x[v].(vector), greater, edge}), node[v])
			}
		}
		for v := range node {
			e.VPADDQ(one, node[v], e.where(comparison{x[v].(vector), ordered, x[v]}), node[v])
			e.VPMOVQB(node[v], mem{Base: dst, Index: i, Scale: 1, Disp: 8 * v})
		}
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
