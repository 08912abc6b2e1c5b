package main

import "github.com/mmcloughlin/avo/operand"

func init() { families["piecewise"] = piecewise }

func piecewise(f *family) {
	f.kernel("clamp", "dst, x []float64, low, high float64", func(e *emitter) {
		low, high := e.broadcast("low"), e.broadcast("high")
		e.finish(e.each([]string{"dst", "x"}, func(at []mem) { e.VMOVUPD(e.min(high, e.max(low, at[1])), at[0]) }))
	})
	f.kernel("bySign", "dst, x []float64, negative, zero, positive float64", func(e *emitter) {
		negative, neither, positive, zero := e.broadcast("negative"), e.broadcast("zero"), e.broadcast("positive"), e.zero()
		e.finish(e.each([]string{"dst", "x"}, func(at []mem) {
			x := e.load(at[1])
			e.VMOVUPD(e.ifBelow(x, zero, negative, e.ifBelow(zero, x, positive, neither)), at[0])
		}))
	})
}

// ifBelow returns then in the lanes where x < y, and otherwise in the rest.
func (e *emitter) ifBelow(x, y, then, otherwise vector) vector {
	const lessThan = operand.U8(0x11)
	result := e.vector()
	if e.avx512() {
		below := e.K()
		e.VCMPPD(lessThan, y, x, below)
		e.VBLENDMPD(then, otherwise, below, result)
		return result
	}
	below := e.vector()
	e.VCMPPD(lessThan, y, x, below)
	e.VBLENDVPD(below, then, otherwise, result)
	return result
}
