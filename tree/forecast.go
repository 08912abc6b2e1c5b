package tree

import "math"

// forecast is what an output's last tree suggests about the next. It changes only
// the order of the work, never the tree.
type forecast struct {
	weakest float64 // the least gain among the splits, or 0
	caution float64 // rises while promising leaves go unsplit
}

// bounds returns the gain under which a leaf will hardly be split, and the gain
// over which it almost surely will.
func (f *forecast) bounds() (hopeless, promising float64) {
	if f.weakest == 0 {
		return 0, math.Inf(1)
	}
	return f.weakest / 2, f.weakest * 1.25 * (1 + f.caution*f.caution)
}

// learn takes a tree's splits, and how many promising leaves were expanded in vain.
func (f *forecast) learn(splits []Split, wasted int) {
	const tolerated, mostCaution, calming = 1. / 32, 8, 1. / 16
	if float64(wasted) > tolerated*float64(len(splits)) {
		f.caution = min(f.caution+1, mostCaution)
	} else {
		f.caution = max(f.caution-calming, 0)
	}
	f.weakest = 0
	for i := range splits {
		if i == 0 || splits[i].Gain < f.weakest {
			f.weakest = splits[i].Gain
		}
	}
}
