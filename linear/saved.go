package linear

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/internal/kernel"
)

func init() {
	learner.Register(Model{}.Kind(), learner.Kind{
		Decode:  decodeModel,
		Combine: func(all []learner.Function, shape learner.Shape) learner.Scorer { return equations(Collapse(all, shape)) },
	})
}

// savedModel is a round in a model file, with a list for each field of its columns.
type savedModel struct {
	// Features holds each column's feature, less that of the column before.
	Features []int32 `json:"feature_steps"`
	// Levels is left out if all are Number, and Fills and Centres if they are the Means.
	Levels       []int32   `json:"levels,omitempty"`
	Means        numbers   `json:"means"`
	Fills        numbers   `json:"fills,omitempty"`
	Centres      numbers   `json:"centres,omitempty"`
	Intercepts   []float64 `json:"intercepts"`
	Coefficients []numbers `json:"coefficients"`
}

// numbers is a JSON list, or for a long one that is not mostly zeroes, base64 of
// little-endian float64s, which is half the size and far quicker.
type numbers []float64

func (n numbers) MarshalJSON() ([]byte, error) {
	const mostListed = 128
	nonzero := 0
	for _, value := range n {
		if value != 0 {
			nonzero++
		}
	}
	if nonzero <= max(mostListed, len(n)/2) || !isFinite(kernel.MaxAbs(n)) {
		return json.Marshal([]float64(n))
	}
	packed, err := binary.Append(nil, binary.LittleEndian, []float64(n))
	if err != nil {
		return nil, err
	}
	return json.Marshal(packed)
}

func (n *numbers) UnmarshalJSON(text []byte) error {
	if text[0] != '"' {
		return json.Unmarshal(text, (*[]float64)(n))
	}
	var packed []byte
	if err := json.Unmarshal(text, &packed); err != nil {
		return err
	}
	*n = make(numbers, len(packed)/8)
	_, err := binary.Decode(packed, binary.LittleEndian, []float64(*n))
	if err == nil && (len(packed)%8 != 0 || !isFinite(kernel.MaxAbs(*n))) {
		return errors.New("a packed list does not hold finite numbers")
	}
	return err
}

// MarshalJSON writes the form that model files hold.
func (m Model) MarshalJSON() ([]byte, error) {
	n := len(m.Columns)
	saved := savedModel{make([]int32, n), make([]int32, n), make(numbers, n), make(numbers, n), make(numbers, n), m.Intercepts, nil}
	var before int32
	for j, c := range m.Columns {
		saved.Features[j], before = c.Feature-before, c.Feature
		saved.Levels[j], saved.Means[j], saved.Fills[j], saved.Centres[j] = c.Level, c.Mean, c.Fill, c.Centre
	}
	if !slices.ContainsFunc(saved.Levels, func(level int32) bool { return level != Number }) {
		saved.Levels = nil
	}
	for _, list := range []*numbers{&saved.Fills, &saved.Centres} {
		if slices.Equal(*list, saved.Means) {
			*list = nil
		}
	}
	for _, coefficients := range m.Coefficients {
		saved.Coefficients = append(saved.Coefficients, coefficients)
	}
	return json.Marshal(saved)
}

var errUnevenLists = errors.New("a linear function's lists are of different lengths")

func decodeModel(text json.RawMessage, shape learner.Shape) (learner.Function, error) {
	var saved savedModel
	if err := json.Unmarshal(text, &saved); err != nil {
		return nil, err
	}
	n := len(saved.Features)
	if saved.Levels == nil {
		saved.Levels = slices.Repeat([]int32{Number}, n)
	}
	for _, list := range []*numbers{&saved.Fills, &saved.Centres} {
		if *list == nil {
			*list = saved.Means
		}
	}
	if len(saved.Levels) != n || len(saved.Means) != n || len(saved.Fills) != n || len(saved.Centres) != n {
		return nil, errUnevenLists
	}
	m := Model{Columns: make([]Column, n), Intercepts: saved.Intercepts}
	var feature int32
	for j := range m.Columns {
		feature += saved.Features[j]
		m.Columns[j] = Column{feature, saved.Levels[j], saved.Fills[j], saved.Means[j], saved.Centres[j]}
	}
	for _, coefficients := range saved.Coefficients {
		m.Coefficients = append(m.Coefficients, coefficients)
	}
	return m, m.Check(shape)
}

// Check reports the first way in which the function does not suit a model.
func (m Model) Check(shape learner.Shape) error {
	uneven := slices.ContainsFunc(m.Coefficients, func(list []float64) bool { return len(list) != len(m.Columns) })
	if uneven || len(m.Intercepts) != shape.Outputs || len(m.Coefficients) != shape.Outputs {
		return errUnevenLists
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
