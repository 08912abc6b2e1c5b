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
	f.kernel("expBelow", "dst, totals, x, tops []float64", func(e *emitter) {
		e.eachBundle([]string{"dst", "totals", "x", "tops"}, func(b bundler, at []bundle) {
			power := b.expOfNegative(b.do(e.sub, b.load(at[2]), at[3]))
			b.store(power, at[0])
			b.store(b.do(e.add, power, at[1]), at[1])
		})
	})
	f.kernel("logisticValues", "dst, labels, scores []float64", func(e *emitter) {
		e.eachBundle([]string{"dst", "labels", "scores"}, func(b bundler, at []bundle) {
			b.logisticValue(at[0], at[1], at[2], b.lesserOdds(at[2]))
		})
	})
	f.kernel("logisticDerivatives", "gradients, curvatures, labels, scores []float64", func(e *emitter) {
		e.eachBundle([]string{"gradients", "curvatures", "labels", "scores"}, func(b bundler, at []bundle) {
			b.logisticDerivatives(at[0], at[1], at[2], at[3], b.lesserOdds(at[3]))
		})
	})
	f.kernel("logistic", "values, gradients, curvatures, labels, scores []float64", func(e *emitter) {
		e.eachBundle([]string{"values", "gradients", "curvatures", "labels", "scores"}, func(b bundler, at []bundle) {
			odds := b.lesserOdds(at[4])
			b.logisticDerivatives(at[1], at[2], at[3], at[4], odds)
			b.logisticValue(at[0], at[3], at[4], odds)
		})
	})
}

func (b bundler) lesserOdds(scores bundle) bundle {
	return b.expOfNegative(b.do(b.e.or, b.load(scores), b.bits(signBit)))
}

func (b bundler) logisticValue(dst, labels, scores, odds bundle) {
	e := b.e
	curve := b.twiceAtanh(b.do(e.div, odds, b.do(e.add, odds, b.float(2))))
	score := b.load(scores)
	b.store(b.do(e.add, b.do(e.sub, b.do(e.max, score, b.float(0)), b.do(e.mul, score, labels)), curve), dst)
}

func (b bundler) logisticDerivatives(gradients, curvatures, labels, scores, odds bundle) {
	e := b.e
	likelier := b.do(e.div, b.load(b.float(1)), b.do(e.add, odds, b.float(1)))
	rarer := b.do(e.mul, odds, likelier)
	b.store(b.do(e.mul, rarer, likelier), curvatures)
	sign := b.do(e.and, b.load(scores), b.bits(signBit))
	predicted := b.do(e.max, b.do(e.or, sign, b.float(1)), b.float(0))
	b.store(b.do(e.sub, b.do(e.sub, predicted, labels), b.do(e.xor, rarer, sign)), gradients)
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

// bits returns a constant. Where registers are many, the bundle loads it once.
func (b bundler) bits(value uint64) bundle {
	var constant op = b.e.table(value)
	if b.e.avx512() {
		constant = b.e.load(constant)
	}
	return b.each(func(int) op { return constant })
}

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

// fma replaces x by x*y + z, rounded once.
func (b bundler) fma(x, y, z bundle) bundle {
	for v := range x {
		b.e.VFMADD213PD(z[v], y[v], x[v])
	}
	return x
}

// polynomial takes the even and the odd of its ascending terms in two chains, as
// the Go forms spell out.
func (b bundler) polynomial(terms []float64, x, square bundle) bundle {
	var chains [2]bundle
	for i := len(terms) - 1; i >= 0; i-- {
		if term := b.float(terms[i]); chains[i%2] == nil {
			chains[i%2] = b.load(term)
		} else {
			b.fma(chains[i%2], square, term)
		}
	}
	return b.fma(chains[1], x, chains[0])
}

const expLimit = 708

func (b bundler) exp(x bundle) bundle {
	return b.expOfNegative(b.do(b.e.min, b.load(b.float(expLimit)), x))
}

// expOfNegative has no upper clamp.
func (b bundler) expOfNegative(x bundle) bundle {
	const ln2High = 0x1.62e42feep-1
	e := b.e
	var series []float64
	for n, factorial := 2.0, 2.0; n <= 12; n, factorial = n+1, factorial*(n+1) {
		series = append(series, 1/factorial)
	}
	x = b.do(e.max, b.load(b.float(-expLimit)), x)
	shifted := b.fma(b.load(b.float(math.Log2E)), x, b.float(roundingShift+1023))
	k := b.do(e.sub, shifted, b.float(roundingShift+1023))
	r := b.fma(b.load(b.float(ln2High-math.Ln2)), k, b.fma(b.load(b.float(-ln2High)), k, x))
	square := b.do(e.mul, r, r)
	power := b.each(func(v int) op { return e.shiftLeft(shifted[v].(vector), 52) })
	return b.do(e.mul, b.do(e.add, b.fma(b.polynomial(series, r, square), square, r), b.float(1)), power)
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
	x := b.do(b.e.mul, s, s)
	return b.do(b.e.mul, b.polynomial(series, x, b.do(b.e.mul, x, x)), s)
}
