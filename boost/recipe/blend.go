package recipe

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/coppice-ml/coppice/boost"
)

// spell writes a member as Blend holds it, with the settings that differ from the whole's.
func (r Recipe) spell(member Recipe, weight float64) string {
	text, whole := fmt.Sprint(weight), r.Settings()
	for i, setting := range member.Settings() {
		if !reflect.DeepEqual(setting.Value.Interface(), whole[i].Value.Interface()) {
			text += fmt.Sprintf(":%s=%v", setting.Flag(), reflect.Indirect(setting.Value))
		}
	}
	return text
}

// members reads Blend. A round count for the whole stretches every member alike.
func (r Recipe) members() ([]boost.Member, error) {
	members := make([]boost.Member, len(r.Blend))
	var total float64
	longest := 1
	for i, text := range r.Blend {
		var err error
		if members[i], err = r.member(text); err != nil {
			return nil, fmt.Errorf("blend: %q: %w", text, err)
		}
		total, longest = total+members[i].Weight, max(longest, members[i].Rounds)
	}
	for i := range members {
		if members[i].Weight /= total; r.Rounds != nil {
			members[i].Rounds = (members[i].Rounds**r.Rounds + longest - 1) / longest
		}
	}
	return members, nil
}

func (r Recipe) member(text string) (member boost.Member, err error) {
	fields := strings.Split(text, ":")
	if member.Weight, err = strconv.ParseFloat(fields[0], 64); err != nil || !(member.Weight > 0) || math.IsInf(member.Weight, 0) {
		return member, fmt.Errorf("it must start with a weight above 0, not %q", fields[0])
	}
	var own Recipe
	for _, field := range fields[1:] {
		name, value, _ := strings.Cut(field, "=")
		if err := own.Set(name, value); err != nil {
			return member, err
		}
	}
	if problem, _ := own.Problem(); own.NoIntercept || own.Stop != "" || !reflect.DeepEqual(problem, noProblem) {
		return member, fmt.Errorf("members share their columns, loss and constant, and have fixed round counts")
	}
	own = own.Over(r)
	member.Method, err = own.Method()
	return member, err
}

var noProblem = boost.Problem{ClassWeights: map[string]float64{}}
