package boost

import (
	"context"
	"errors"
	"slices"

	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/loss"
)

// Member is one of the models that a blend averages.
type Member struct {
	// Weight is its share. The weights of a blend add up to 1.
	Weight float64
	Method
}

// blend is runs that advance together, so that every round of their average
// holds the same share of each.
type blend struct {
	members   []Member
	runs      []*Run
	taken     []int // rounds of each run that are in parts
	parts     Parts
	objective *loss.Objective
}

// TrainBlend trains the weighted average of several models as one model. The
// whole's Rounds are its longest member's, and whole gives its Observe, Resume
// and Recipe. An interrupt is handled as by [Train].
func (d *Dataset) TrainBlend(ctx context.Context, members []Member, whole Method) (*Result, error) {
	if len(members) == 0 || d.watched != nil {
		return nil, errors.New("a blend needs members with fixed round counts, and no validation file")
	}
	b := &blend{members: members, taken: make([]int, len(members)), objective: d.newObjective(d.fitted)}
	rounds := 0
	for _, member := range members {
		member.Observe, member.Resume, member.Recipe = nil, nil, whole.Recipe
		run, err := d.Start(ctx, member.Method)
		if err != nil {
			return nil, err
		}
		if err := run.Advance(ctx, 0); err != nil {
			return nil, err
		}
		b.runs, b.parts, rounds = append(b.runs, run), run.parts, max(rounds, member.Rounds)
	}
	if whole.Resume != nil && whole.Resume.parts.Fingerprint != b.parts.Fingerprint {
		return nil, b.runs[0].otherData()
	}
	progress := Progress{Rounds: rounds, Checkpoint: func() *Model { return newModel(b.parts) }}
	result := func(stoppedBy Stop) *Result {
		return &Result{Model: newModel(b.parts), StoppedBy: stoppedBy, History: b.parts.History, Rows: d.rows.AllRows, Notes: d.notes}
	}
	for progress.Round < rounds {
		progress.Round++
		if err := b.advance(ctx, progress.Round, rounds); err != nil && ctx.Err() != nil {
			return result(ByInterrupt), err
		} else if err != nil {
			return nil, err
		}
		if progress.TrainLoss = b.objective.Mean(); whole.Observe != nil {
			if err := whole.Observe(progress); err != nil {
				return nil, err
			}
		}
	}
	return result(ByRounds), nil
}

func (b *blend) advance(ctx context.Context, done, rounds int) error {
	var round Round
	var weight float64
	for _, scores := range b.objective.Scores {
		clear(scores)
	}
	for i, run := range b.runs {
		member := &b.members[i]
		if err := run.Advance(ctx, (done*member.Rounds+rounds-1)/rounds); err != nil {
			return err
		}
		for _, own := range run.parts.Rounds[run.inherited+b.taken[i]:] {
			round.Multiplier, weight = round.Multiplier+float64(member.Weight*own.Multiplier), weight+member.Weight
			round.Functions = slices.Grow(round.Functions, len(b.runs))
			for _, function := range own.Functions {
				round.Functions = append(round.Functions, function.Scaled(member.Weight))
			}
		}
		b.taken[i] = run.done()
		for k, scores := range b.objective.Scores {
			kernel.AddScaled(scores, scores, member.Weight, run.objective.Scores[k])
		}
	}
	b.objective.Refresh()
	round.Multiplier /= weight
	b.parts.Rounds, b.parts.History.TrainLoss = append(b.parts.Rounds, round), append(b.parts.History.TrainLoss, b.objective.Mean())
	return nil
}
