package main

import (
	"math"

	"github.com/mmcloughlin/avo/reg"
)

func init() { families["explog"] = explog }

const roundingShift = 3 << 51

func explog(f *family) {
	f.streams = true
	f.kernel("exp", "dst, x []float64", func(e *emitter) {
		e.eachBundle([]string{"dst", "x"}, func(b bundler, at []bundle) { b.store(b.exp(b.load(at[1])), at[0]) })
	})
	f.kernel("log", "dst, x []float64", func(e *emitter) {
		e.eachBundle([]string{"dst", "x"}, func(b bundler, at []bundle) { b.store(b.log(b.load(at[1])), at[0]) })
	})
	f.kernel("logisticValues", "dst, labels, scores []float64", func(e *emitter) {
		e.eachBundle([]string{"dst", "labels", "scores"}, func(b bundler, at []bundle) {
			odds := b.exp(b.do(e.or, b.load(at[2]), b.bits(signBit)))
			curve := b.twiceAtanh(b.do(e.div, odds, b.do(e.add, odds, b.float(2))), 1)
			score := b.load(at[2])
			b.store(b.do(e.add, b.do(e.sub, b.do(e.max, score, b.float(0)), b.do(e.mul, score, at[1])), curve), at[0])
		})
	})
	f.kernel("logisticDerivatives", "gradients, curvatures, labels, scores []float64", func(e *emitter) {
		e.eachBundle([]string{"gradients", "curvatures", "labels", "scores"}, func(b bundler, at []bundle) {
			odds := b.exp(b.do(e.or, b.load(at[3]), b.bits(signBit)))
			likelier := b.do(e.div, b.load(b.float(1)), b.do(e.add, odds, b.float(1)))
			rarer, sign := b.do(e.mul, odds, likelier), b.do(e.and, b.load(at[3]), b.bits(signBit))
			predicted := b.do(e.max, b.do(e.or, sign, b.float(1)), b.float(0))
			b.store(b.do(e.sub, b.do(e.sub, predicted, at[2]), b.do(e.xor, rarer, sign)), at[0])
			b.store(b.do(e.mul, rarer, likelier), at[1])
		})
	})
}

// A bundle is several independent vectors that take each step in turn, which
// keeps the processor busy through a long chain of dependent instructions.
type bundle []op

type bundler struct {
	e    *emitter
	size int
}

// eachBundle is each with whole bundles first, and then single vectors.
func (e *emitter) eachBundle(slices []string, body func(b bundler, at []bundle)) {
	left, done := e.length(slices[0]), e.zeroScalar()
	bases := make([]reg.Register, len(slices))
	for k, slice := range slices {
		bases[k] = e.base(slice)
	}
	for _, size := range []int{e.lanes / 2, 1} {
		count := e.loop(left, size*e.lanes, func(i reg.Register) {
			at := make([]bundle, len(bases))
			for k, base := range bases {
				for v := range size {
					at[k] = append(at[k], mem{Base: base, Index: i, Scale: 8, Disp: 8 * v * e.lanes})
					e.prefetchBlock(at[k][v].(mem))
				}
			}
			body(bundler{e, size}, at)
		})
		for _, base := range bases {
			e.LEAQ(mem{Base: base, Index: count, Scale: 8}, base)
		}
		e.SUBQ(count, left)
		e.ADDQ(count, done)
	}
	e.finish(done)
}

func (b bundler) each(element func(v int) op) (result bundle) {
	for v := range b.size {
		result = append(result, element(v))
	}
	return result
}

func (b bundler) bits(value uint64) bundle   { return b.each(func(int) op { return b.e.table(value) }) }
func (b bundler) float(value float64) bundle { return b.bits(math.Float64bits(value)) }
func (b bundler) load(x bundle) bundle       { return b.each(func(v int) op { return b.e.load(x[v]) }) }

func (b bundler) store(x, at bundle) {
	for v := range x {
		b.e.VMOVUPD(x[v], at[v])
	}
}

func (b bundler) do(operation func(vector, op) vector, x, y bundle) bundle {
	return b.each(func(v int) op { return operation(x[v].(vector), y[v]) })
}

// fma overwrites x with x*y + z, rounded once.
func (b bundler) fma(x, y, z bundle) bundle {
	for v := range x {
		b.e.VFMADD213PD(z[v], y[v], x[v])
	}
	return x
}

// horner evaluates a polynomial whose terms ascend.
func (b bundler) horner(terms []float64, x bundle) bundle {
	sum := b.load(b.float(terms[len(terms)-1]))
	for i := len(terms) - 2; i >= 0; i-- {
		b.fma(sum, x, b.float(terms[i]))
	}
	return sum
}

func (b bundler) exp(x bundle) bundle {
	const limit, ln2High = 708, 0x1.62e42feep-1
	e, series := b.e, []float64{1}
	for i := 1; i <= 12; i++ {
		series = append(series, series[i-1]/float64(i))
	}
	x = b.do(e.min, b.load(b.float(limit)), b.do(e.max, b.load(b.float(-limit)), x))
	shifted := b.fma(b.load(b.float(math.Log2E)), x, b.float(roundingShift))
	k := b.do(e.sub, shifted, b.float(roundingShift))
	for _, part := range []float64{ln2High, math.Ln2 - ln2High} {
		for v := range x {
			e.VFNMADD231PD(e.float(part), k[v], x[v])
		}
	}
	power := b.each(func(v int) op { return e.shiftLeft(e.addInt(shifted[v].(vector), e.table(1023)), 52) })
	return b.do(e.mul, b.horner(series, x), power)
}

func (b bundler) log(x bundle) bundle {
	const one, rootHalf = 0x3ff0000000000000, 0x3fe6a09e667f3bcd
	e := b.e
	bits := b.do(e.addInt, x, b.bits(one-rootHalf))
	m := b.do(e.addInt, b.do(e.and, bits, b.bits(1<<52-1)), b.bits(rootHalf))
	exponent := b.each(func(v int) op { return e.sub(e.smallToFloat(e.shiftRight(bits[v].(vector), 52)), e.float(1023)) })
	near := b.twiceAtanh(b.do(e.div, b.do(e.sub, m, b.float(1)), b.do(e.add, m, b.float(1))), 0)
	return b.do(e.add, b.do(e.mul, exponent, b.float(math.Ln2)), near)
}

func (b bundler) twiceAtanh(s bundle, reach int) bundle {
	series := make([]float64, 10+6*reach)
	for i := range series {
		series[i] = 2 / float64(2*i+1)
	}
	return b.do(b.e.mul, b.horner(series, b.do(b.e.mul, s, s)), s)
}
