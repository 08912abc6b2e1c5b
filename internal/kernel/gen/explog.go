package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

func init() { families["explog"] = explog }

const roundingShift = 3 << 51

func explog(f *family) {
	f.kernel("exp", "dst, x []float64", func(e *emitter) {
		e.finish(e.each([]string{"dst", "x"}, func(at []mem) { e.VMOVUPD(e.exp(e.load(at[1])), at[0]) }))
	})
	f.kernel("log", "dst, x []float64", func(e *emitter) {
		e.finish(e.each([]string{"dst", "x"}, func(at []mem) { e.VMOVUPD(e.log(e.load(at[1])), at[0]) }))
	})
	f.kernel("logisticValues", "dst, labels, scores []float64", func(e *emitter) {
		e.finish(e.each([]string{"dst", "labels", "scores"}, func(at []mem) {
			score := e.load(at[2])
			odds := e.exp(e.or(score, e.table(signBit)))
			linear := e.sub(e.max(score, e.float(0)), e.mul(score, at[1]))
			e.VMOVUPD(e.add(linear, e.twiceAtanh(e.div(odds, e.add(odds, e.float(2))), 1)), at[0])
		}))
	})
	f.kernel("logisticDerivatives", "gradients, curvatures, labels, scores []float64", func(e *emitter) {
		one := e.load(e.float(1))
		e.finish(e.each([]string{"gradients", "curvatures", "labels", "scores"}, func(at []mem) {
			score := e.load(at[3])
			odds := e.exp(e.or(score, e.table(signBit)))
			likelier := e.div(one, e.add(odds, one))
			rarer := e.mul(odds, likelier)
			sign := e.and(score, e.table(signBit))
			predicted := e.max(e.or(one, sign), e.float(0))
			e.VMOVUPD(e.sub(e.sub(predicted, at[2]), e.xor(rarer, sign)), at[0])
			e.VMOVUPD(e.mul(rarer, likelier), at[1])
		}))
	})
}

func (e *emitter) exp(x vector) vector {
	const limit, ln2High = 708, 0x1.62e42feep-1
	series := []float64{1}
	for i := 1; i <= 12; i++ {
		series = append(series, series[i-1]/float64(i))
	}
	x = e.min(e.load(e.float(limit)), e.max(e.load(e.float(-limit)), x))
	shifted := e.add(e.mul(x, e.float(math.Log2E)), e.float(roundingShift))
	k := e.sub(shifted, e.float(roundingShift))
	r := e.sub(e.sub(x, e.mul(k, e.float(ln2High))), e.mul(k, e.float(math.Ln2-ln2High)))
	r2 := e.mul(r, r)
	tail := e.add(e.everyOther(series[2:], r2), e.mul(e.everyOther(series[3:12], r2), r))
	power := e.apply(e.VPSLLQ, e.addInt(shifted, e.table(1023)), operand.U8(52))
	return e.mul(e.add(e.add(e.mul(tail, r2), r), e.float(1)), power)
}

func (e *emitter) log(x vector) vector {
	const one, rootHalf = 0x3ff0000000000000, 0x3fe6a09e667f3bcd
	bits := e.addInt(x, e.table(one-rootHalf))
	m := e.addInt(e.and(bits, e.table(1<<52-1)), e.table(rootHalf))
	exponent := e.sub(e.smallToFloat(e.shiftRight(bits, 52)), e.float(1023))
	return e.add(e.mul(exponent, e.float(math.Ln2)), e.twiceAtanh(e.div(e.sub(m, e.float(1)), e.add(m, e.float(1))), 0))
}

func (e *emitter) twiceAtanh(s vector, reach int) vector {
	series := make([]float64, 10+6*reach)
	for i := range series {
		series[i] = 2 / float64(2*i+1)
	}
	s2 := e.mul(s, s)
	s4 := e.mul(s2, s2)
	return e.mul(e.add(e.everyOther(series[:len(series)-1], s4), e.mul(e.everyOther(series[1:], s4), s2)), s)
}

// everyOther evaluates the polynomial of terms 0, 2, 4 and so on, by Horner's rule.
func (e *emitter) everyOther(terms []float64, x vector) vector {
	sum := e.load(e.float(terms[len(terms)-1]))
	for i := len(terms) - 3; i >= 0; i -= 2 {
		sum = e.add(e.mul(sum, x), e.float(terms[i]))
	}
	return sum
}
