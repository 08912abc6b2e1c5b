package main

import (
	"math"
	"math/bits"
	"slices"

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
			curve := b.twiceAtanh(b.do(e.div, odds, b.do(e.add, odds, b.float(2))))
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
func (e *emitter) eachBundle(names []string, body func(b bundler, at []bundle)) {
	left, done := e.length(names[0]), e.zeroScalar()
	bases := make([]reg.Register, len(names))
	for k, slice := range names {
		bases[k] = e.base(slice)
	}
	for _, size := range slices.Compact([]int{e.lanes/2 - 1, 1}) {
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

// line returns a + c*x, rounding the product first.
func (b bundler) line(a, c, x bundle) bundle { return b.do(b.e.add, b.do(b.e.mul, x, c), a) }

// estrin evaluates a polynomial of up to 16 ascending terms by halves, as the Go
// forms spell out. It also returns the square of x.
func (b bundler) estrin(terms []float64, x bundle) (value, square bundle) {
	powers := []bundle{x}
	for range 3 {
		powers = append(powers, b.do(b.e.mul, powers[len(powers)-1], powers[len(powers)-1]))
	}
	var part func(terms []float64) bundle
	part = func(terms []float64) bundle {
		if len(terms) == 1 {
			return b.float(terms[0])
		}
		level := bits.Len(uint(len(terms)-1)) - 1
		return b.line(part(terms[:1<<level]), part(terms[1<<level:]), powers[level])
	}
	return part(terms), powers[1]
}

func (b bundler) exp(x bundle) bundle {
	const limit, ln2High = 708, 0x1.62e42feep-1
	e := b.e
	var series []float64
	for n, factorial := 2.0, 2.0; n <= 12; n, factorial = n+1, factorial*(n+1) {
		series = append(series, 1/factorial)
	}
	x = b.do(e.min, b.load(b.float(limit)), b.do(e.max, b.load(b.float(-limit)), x))
	shifted := b.line(b.float(roundingShift), b.float(math.Log2E), x)
	k := b.do(e.sub, shifted, b.float(roundingShift))
	r := b.do(e.sub, b.do(e.sub, x, b.do(e.mul, k, b.float(ln2High))), b.do(e.mul, k, b.float(math.Ln2-ln2High)))
	tail, r2 := b.estrin(series, r)
	power := b.each(func(v int) op { return e.shiftLeft(e.addInt(shifted[v].(vector), e.table(1023)), 52) })
	return b.do(e.mul, b.do(e.add, b.line(r, tail, r2), b.float(1)), power)
}

func (b bundler) log(x bundle) bundle {
	const one, rootHalf = 0x3ff0000000000000, 0x3fe6a09e667f3bcd
	e := b.e
	moved := b.do(e.addInt, x, b.bits(one-rootHalf))
	m := b.do(e.addInt, b.do(e.and, moved, b.bits(1<<52-1)), b.bits(rootHalf))
	exponent := b.each(func(v int) op { return e.sub(e.smallToFloat(e.shiftRight(moved[v].(vector), 52)), e.float(1023)) })
	near := b.twiceAtanh(b.do(e.div, b.do(e.sub, m, b.float(1)), b.do(e.add, m, b.float(1))))
	return b.do(e.add, b.do(e.mul, exponent, b.float(math.Ln2)), near)
}

func (b bundler) twiceAtanh(s bundle) bundle {
	series := make([]float64, 16)
	for i := range series {
		series[i] = 2 / float64(2*i+1)
	}
	sum, _ := b.estrin(series, b.do(b.e.mul, s, s))
	return b.do(b.e.mul, sum, s)
}
