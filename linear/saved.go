package linear

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/internal/jsonscan"
	"github.com/coppice-ml/coppice/internal/kernel"
)

func init() {
	learner.Register(Model{}.Kind(), learner.Kind{
		Decode: decodeModel,
		Combine: func(all []learner.Function, shape learner.Shape) learner.Scorer {
			return equations(Collapse(all, shape))
		},
	})
}

// savedModel is a round in a model file, with a list for each field of its columns.
type savedModel struct {
	// steps holds each column's feature, less that of the column before.
	steps []int32
	// levels is left out if all are Number, and fills and centres if they are the means.
	levels                []int32
	means, fills, centres []float64
}

// MarshalJSON writes the form that model files hold.
func (m Model) MarshalJSON() ([]byte, error) {
	n := len(m.Columns)
	saved := savedModel{make([]int32, n), make([]int32, n), make([]float64, n), make([]float64, n), make([]float64, n)}
	var before int32
	for j, c := range m.Columns {
		saved.steps[j], before = c.Feature-before, c.Feature
		saved.levels[j], saved.means[j], saved.fills[j], saved.centres[j] = c.Level, c.Mean, c.Fill, c.Centre
	}
	w := writer{text: make([]byte, 0, 128+32*n)}
	writeList(&w, `{"feature_steps":`, saved.steps)
	if slices.ContainsFunc(saved.levels, func(level int32) bool { return level != Number }) {
		writeList(&w, `,"levels":`, saved.levels)
	}
	w.numbers(`,"means":`, saved.means)
	if !slices.Equal(saved.fills, saved.means) {
		w.numbers(`,"fills":`, saved.fills)
	}
	if !slices.Equal(saved.centres, saved.means) {
		w.numbers(`,"centres":`, saved.centres)
	}
	w.numbers(`,"intercepts":`, m.Intercepts)
	w.text = append(w.text, `,"coefficients":[`...)
	for k, coefficients := range m.Coefficients {
		w.numbers(","[:min(k, 1)], coefficients)
	}
	return append(w.text, "]}"...), w.err
}

// writer builds JSON from its parts, which encoding/json would check over again.
type writer struct {
	text []byte
	err  error
}

func writeList[T int32 | float64](w *writer, before string, values []T) {
	list, err := json.Marshal(values)
	w.text, w.err = append(append(w.text, before...), list...), cmp.Or(w.err, err)
}

// numbers writes a list, or for a long one that is not mostly zeroes, base64 of
// little-endian float64s, which is half the size and far quicker.
func (w *writer) numbers(before string, values []float64) {
	const mostListed = 128
	packed, nonzero := make([]byte, 0, 8*len(values)), 0
	for _, value := range values {
		if packed = binary.LittleEndian.AppendUint64(packed, math.Float64bits(value)); value != 0 {
			nonzero++
		}
	}
	if nonzero <= max(mostListed, len(values)/2) || !isFinite(kernel.MaxAbs(values)) {
		writeList(w, before, values)
		return
	}
	w.text = append(base64.StdEncoding.AppendEncode(append(append(w.text, before...), '"'), packed), '"')
}

// readNumbers gives a NaN, which Check refuses, for a list that cannot be read.
func readNumbers(s *jsonscan.Scanner) []float64 {
	text := s.Raw()
	if !bytes.HasPrefix(text, []byte(`"`)) {
		list := jsonscan.New(text)
		if values := jsonscan.Numbers[float64](list); list.Finish() == nil {
			return values
		}
	} else if packed, err := base64.StdEncoding.DecodeString(jsonscan.New(text).Text()); err == nil && len(packed)%8 == 0 {
		values := make([]float64, len(packed)/8)
		for i := range values {
			values[i] = math.Float64frombits(binary.LittleEndian.Uint64(packed[8*i:]))
		}
		return values
	}
	return []float64{math.NaN()}
}

var errDamaged = errors.New("a linear function's lists are of different lengths, or are not of finite numbers")

func decodeModel(text json.RawMessage, shape learner.Shape) (learner.Function, error) {
	var saved savedModel
	var m Model
	s := jsonscan.New(text)
	lists := map[string]*[]float64{"means": &saved.means, "fills": &saved.fills, "centres": &saved.centres, "intercepts": &m.Intercepts}
	for key := range s.Keys() {
		switch {
		case key == "feature_steps":
			saved.steps = jsonscan.Numbers[int32](s)
		case key == "levels":
			saved.levels = jsonscan.Numbers[int32](s)
		case key == "coefficients":
			m.Coefficients = jsonscan.List(s, readNumbers)
		case lists[key] != nil:
			*lists[key] = readNumbers(s)
		}
	}
	if err := s.Finish(); err != nil {
		return nil, err
	}
	n := len(saved.steps)
	if saved.levels == nil {
		saved.levels = slices.Repeat([]int32{Number}, n)
	}
	for _, list := range []*[]float64{&saved.means, &saved.fills, &saved.centres} {
		if *list == nil {
			*list = saved.means
		}
		if len(saved.levels) != n || !areFinite(*list, n) {
			return nil, errDamaged
		}
	}
	m.Columns = make([]Column, n)
	var feature int32
	for j := range m.Columns {
		feature += saved.steps[j]
		m.Columns[j] = Column{feature, saved.levels[j], saved.fills[j], saved.means[j], saved.centres[j]}
	}
	return m, m.Check(shape)
}

func areFinite(values []float64, count int) bool {
	return len(values) == count && isFinite(kernel.MaxAbs(values))
}

// Check reports the first way in which the function does not suit a model.
func (m Model) Check(shape learner.Shape) error {
	unsound := slices.ContainsFunc(m.Coefficients, func(list []float64) bool { return !areFinite(list, len(m.Columns)) })
	if unsound || !areFinite(m.Intercepts, shape.Outputs) || len(m.Coefficients) != shape.Outputs {
		return errDamaged
	}
	for _, c := range m.Columns {
		if c.Feature < 0 || int(c.Feature) >= len(shape.Features) {
			return fmt.Errorf("a linear function's feature %d is out of range", c.Feature)
		}
		feature := &shape.Features[c.Feature]
		isText := feature.Kind == data.Text
		if c.Level < IsMissing || int(c.Level) >= len(feature.Levels) || c.Level == Number && isText || c.Level >= 0 && !isText {
			return fmt.Errorf("a linear function does not suit column %q", feature.Name)
		}
	}
	return nil
}
