package tree

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/internal/random"
	"github.com/coppice-ml/coppice/internal/team"
)

// wideTable is the number of features past which a table is taken to be
// sparse, and zeroes are counted but not sampled.
const wideTable = 256

// survey is what one pass learns of a numeric feature. It depends only on the
// values and their rows' positions, not on how they were batched or shared out.
//
// A row's rarity is the number of leading zeroes in its hash. The sample is the
// rows of at least the lowest rarity at which they fit.
type survey struct {
	Zeroes, Missing int
	Rarity          uint8
	Sample          []float64
	Rarities        []uint8
	// Distinct holds every value once the sample does not, until there are Many.
	Distinct valueSet
	Many     bool
}

type surveyor struct {
	bins, sampleSize int
	skipZeroes       bool
	room             int // that a sample is sure to need
}

func newSurveyor(features, rows, bins int) surveyor {
	const allSamples = 8 << 20
	size := min(max(allSamples/max(features, 1), 1024), max(rows/8, 8192), 65536)
	s := surveyor{bins: bins, sampleSize: max(size, 4*bins), skipZeroes: features > wideTable}
	if !s.skipZeroes {
		s.room = min(rows, s.sampleSize+team.BlockRows)
	}
	return s
}

func (s surveyor) run(ctx context.Context, rows *learner.Data, pool *team.Pool) ([]survey, error) {
	surveys := make([]survey, len(rows.Features))
	buffers := make([][team.BlockRows]float64, pool.Size())
	var rarities []uint8
	err := rows.ScanRows(ctx, func(first int, batch *data.Batch) error {
		rarities = slices.Grow(rarities[:0], batch.Rows)[:batch.Rows]
		for i := range rarities {
			rarities[i] = uint8(bits.LeadingZeros64(random.Stream(0).At(rows.FirstRow + first + i)))
		}
		pool.Run(len(surveys), func(worker, j int) {
			if rows.Features[j].Kind != data.Text {
				s.addColumn(&surveys[j], &batch.Columns[j], rarities, buffers[worker][:])
			}
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.thinTogether(surveys, rows.Reducer)
	shares := team.Gather(rows.Reducer, surveys)
	for _, share := range shares[1:] {
		for j := range share {
			s.merge(&shares[0][j], &share[j])
		}
	}
	return shares[0], nil
}

func (s surveyor) addColumn(v *survey, column *data.Column, rarities []uint8, buf []float64) {
	if !column.Sparse || !s.skipZeroes {
		for lo := 0; lo < len(rarities); lo += len(buf) {
			hi := min(lo+len(buf), len(rarities))
			s.add(v, column.Floats(lo, hi, buf), rarities[lo:hi])
		}
		return
	}
	v.Zeroes += len(rarities) - len(column.Index)
	var picked [team.BlockRows]uint8
	for lo := 0; lo < len(column.Index); lo += len(picked) {
		index := column.Index[lo:min(lo+len(picked), len(column.Index))]
		for k, row := range index {
			picked[k] = rarities[row]
		}
		s.add(v, column.Float64[lo:lo+len(index)], picked[:len(index)])
	}
}

func (s surveyor) add(v *survey, values []float64, rarities []uint8) {
	rarity, kept := v.Rarity, len(v.Sample)
	sample := slices.Grow(v.Sample, max(len(values), s.room-kept))[:kept+len(values)]
	sampled := slices.Grow(v.Rarities, max(len(values), s.room-kept))[:kept+len(values)]
	zeroes, missing, sampleZeroes := 0, 0, asInt(!s.skipZeroes)
	for i, value := range values {
		// Whether a row is sampled cannot be predicted, so nothing here branches.
		const infinity = 0x7ff << 53
		magnitude := math.Float64bits(value) << 1
		isZero, isMissing := asInt(magnitude == 0), asInt(magnitude > infinity)
		zeroes, missing = zeroes+isZero, missing+isMissing
		sample[kept], sampled[kept] = value+0, rarities[i]
		kept += asInt(rarities[i] >= rarity) &^ isMissing &^ (isZero &^ sampleZeroes)
	}
	v.Sample, v.Rarities = sample[:kept], sampled[:kept]
	v.Zeroes, v.Missing = v.Zeroes+zeroes, v.Missing+missing
	if rarity > 0 {
		s.noteDistinct(v, values)
	}
	s.thin(v, 0)
}

func asInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (s surveyor) noteDistinct(v *survey, values []float64) {
	if !v.Many && !v.Distinct.add(values, s.bins) {
		v.Many, v.Distinct = true, valueSet{}
	}
}

// thin raises the rarity to at least least, and until the sample fits.
func (s surveyor) thin(v *survey, least uint8) {
	for len(v.Sample) > s.sampleSize || v.Rarity < least {
		if v.Rarity == 0 {
			s.noteDistinct(v, v.Sample)
		}
		v.Rarity++
		kept := 0
		for i, rarity := range v.Rarities {
			v.Sample[kept], v.Rarities[kept] = v.Sample[i], rarity
			kept += asInt(rarity >= v.Rarity)
		}
		v.Sample, v.Rarities = v.Sample[:kept], v.Rarities[:kept]
	}
}

// thinTogether leaves each rank only its part of the joined sample, so that what
// they exchange does not grow with their number.
func (s surveyor) thinTogether(surveys []survey, reducer team.Reducer) {
	sizes := make([]int64, len(surveys))
	for rarity, crowded := uint8(0), reducer.Ranks() > 1; crowded; rarity++ {
		for j := range surveys {
			if sizes[j] = int64(len(surveys[j].Sample)); surveys[j].Rarity > rarity {
				sizes[j] = int64(s.sampleSize) + 1
			}
		}
		reducer.Sum(sizes)
		crowded = false
		for j, size := range sizes {
			if size > int64(s.sampleSize) {
				s.thin(&surveys[j], rarity+1)
				crowded = true
			}
		}
	}
}

func (s surveyor) merge(v, other *survey) {
	s.thin(v, other.Rarity)
	s.thin(other, v.Rarity)
	v.Zeroes, v.Missing = v.Zeroes+other.Zeroes, v.Missing+other.Missing
	v.Sample, v.Rarities = append(v.Sample, other.Sample...), append(v.Rarities, other.Rarities...)
	v.Many = v.Many || other.Many
	s.noteDistinct(v, other.Distinct.values())
	s.thin(v, 0)
}

// valueSet is an open-addressed set of numbers, several times faster than a map.
// Slots hold the complement of a value's bits, so that 0, a NaN, means empty.
type valueSet struct {
	Slots []uint64
	Count int
}

// add skips NaN, and gives up with false once there are more than most values.
func (s *valueSet) add(values []float64, most int) bool {
	for _, value := range values {
		if 4*s.Count >= len(s.Slots) {
			old := s.values()
			s.Slots, s.Count = make([]uint64, max(64, 4*len(s.Slots))), 0
			s.add(old, most)
		}
		key := ^math.Float64bits(value + 0)
		slot := (key ^ key>>32) * 0x9e3779b97f4a7c15 >> 40
		for mask := uint64(len(s.Slots) - 1); s.Slots[slot&mask] != key && !math.IsNaN(value); slot++ {
			if s.Slots[slot&mask] == 0 {
				s.Slots[slot&mask] = key
				if s.Count++; s.Count > most {
					return false
				}
				break
			}
		}
	}
	return true
}

func (s *valueSet) values() []float64 {
	values := make([]float64, 0, s.Count)
	for _, key := range s.Slots {
		if key != 0 {
			values = append(values, math.Float64frombits(^key))
		}
	}
	return values
}
