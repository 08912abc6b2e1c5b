package main

import "github.com/mmcloughlin/avo/reg"

func init() {
	families["rankpairs"] = func(f *family) {
		f.kernel("rankPairs", "gradients, curvatures, gains, discounts, scores, odds []float64, own *[4]float64, sums *[3][8]float64", rankPairs)
	}
}

func rankPairs(e *emitter) {
	const strands = 8
	var bases [6]reg.Register
	for k, name := range []string{"gradients", "curvatures", "gains", "discounts", "scores", "odds"} {
		bases[k] = e.base(name)
	}
	own, sums := e.scalar("own"), e.scalar("sums")
	field := func(k int) vector { return e.spread(mem{Base: own, Disp: 8 * k}) }
	gain, discount, score, odds := field(0), field(1), field(2), field(3)
	zero, one := e.zero(), e.load(e.float(1))
	accumulate := func(at mem, x vector) { e.VMOVUPD(e.add(x, at), at) }
	e.finish(e.loop(e.length("gradients"), strands, func(i reg.Register) {
		for lane := 0; lane < strands; lane += e.lanes {
			at := func(k int) mem { return mem{Base: bases[k], Index: i, Scale: 8, Disp: 8 * lane} }
			lead, gap := e.sub(gain, at(2)), e.sub(score, at(4))
			inverse := e.div(one, e.mul(e.add(odds, at(5)), gap))
			share := e.mul(e.sub(discount, at(3)), inverse)
			up := e.max(lead, zero)
			down := e.sub(up, lead)
			raise, lower := e.mul(e.mul(up, at(5)), share), e.mul(e.mul(down, odds), share)
			pull := e.sub(raise, lower)
			bend := e.mul(e.add(e.mul(raise, odds), e.mul(lower, at(5))), e.mul(inverse, gap))
			accumulate(at(0), pull)
			accumulate(at(1), bend)
			for k, term := range []vector{pull, bend, e.add(raise, lower)} {
				accumulate(mem{Base: sums, Disp: 8 * (k*strands + lane)}, term)
			}
		}
	}))
}
