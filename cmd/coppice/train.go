package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/recipe"
	"github.com/coppice-ml/coppice/cmd/coppice/internal/report"
	"github.com/coppice-ml/coppice/data"
)

func init() { commands = append(commands, trainCommand) }

type trainJob struct {
	*app
	settings *settings
	tables   *tables
	ranks    *ranks
	flags    *pflag.FlagSet

	report                                        string
	output, valid, plan, init, resume, checkpoint string
	classes                                       []string
	checkpointEvery                               time.Duration
}

func trainCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "train DATA --target COLUMN", Short: "Train a model on a table", Args: arguments("DATA"),
		Example: "  coppice train examples/penguins.csv --target species -o model.json",
	}
	flags := command.Flags()
	job := &trainJob{app: a, flags: flags}
	flags.StringVarP(&job.output, "output", "o", "model.json", "model file to write")
	flags.StringVar(&job.valid, "valid", "", "table on which to choose the best round")
	flags.StringVar(&job.plan, "plan", "", "plan whose learner, step, preprocessing and round count to use")
	reportFlag(flags, &job.report)
	job.settings = newSettings(a, flags)
	flags.StringVar(&job.init, "init", "", "model to add rounds to, on any data")
	flags.StringSliceVar(&job.classes, "classes", nil, "labels for the classes of --init's model in order (an imported model has 0,1,...)")
	flags.StringVar(&job.resume, "resume", "", "model or checkpoint to go on from, on the same data")
	flags.StringVar(&job.checkpoint, "checkpoint", "", "file to keep the rounds so far in")
	flags.DurationVar(&job.checkpointEvery, "checkpoint-every", time.Second, "least time between checkpoints")
	job.tables = newTables(a, flags)
	job.ranks = newRanks(job.tables, flags)
	command.RunE = func(command *cobra.Command, args []string) error {
		defer job.tables.close()
		given, err := job.settings.recipe()
		return job.ranks.run([]string{args[0], job.valid, job.plan, job.init, job.resume}, func() error {
			if err != nil {
				return err
			}
			return job.run(command.Context(), args[0], given)
		})
	}
	return command
}

func (j *trainJob) run(ctx context.Context, path string, given recipe.Recipe) error {
	started := time.Now()
	if j.ranks.Rank() > 0 {
		j.output, j.checkpoint, j.report = "", "", ""
	}
	if err := cmp.Or(checkOutput(j.output, path, j.valid, j.plan, j.settings.config), checkOutput(j.checkpoint, path, j.valid, j.plan)); err != nil {
		return err
	}
	if err := checkReport(j.report, path, j.output, j.checkpoint, j.valid, j.plan, j.init, j.resume, j.settings.config); err != nil {
		return err
	}
	inputs, err := j.inputs()
	if err != nil {
		return err
	}
	train, err := j.trainer(&given)
	if err != nil {
		return err
	}
	source, err := j.tables.open(path)
	if err != nil {
		return err
	}
	bar := j.newProgress()
	inputs.Prepared = func(dataset *boost.Dataset) {
		j.describeTable(source.Name(), dataset, given)
		j.ranks.noteIdle(dataset.Data().Rows)
	}
	inputs.Observe, inputs.Started = j.observer(bar), started
	inputs.Searching = func(s recipe.Searching) {
		bar.update(s.Candidate, s.Candidates, func() string {
			return fmt.Sprintf("trying settings %d/%d, round %d, held-out %s %.5g", s.Candidate+1, s.Candidates, s.Round, s.Metric, s.Value)
		})
	}
	result, err := train(ctx, source, given, inputs)
	bar.clear()
	switch {
	case result != nil && j.ranks.Rank() > 0:
		return nil
	case result != nil && errors.Is(err, context.Canceled):
		return j.saveInterrupted(result.Model, path)
	case err != nil:
		return err
	}
	if err := result.Model.Save(j.output); err != nil {
		return err
	}
	if err := j.summarise(result, time.Since(started)); err != nil || j.report == "" {
		return err
	}
	return report.Train(source.Name(), result).Save(j.report)
}

func (j *trainJob) trainer(given *recipe.Recipe) (func(context.Context, data.Source, recipe.Recipe, recipe.Inputs) (*recipe.Result, error), error) {
	if j.plan == "" {
		return recipe.Train, nil
	}
	given.Loss = cmp.Or(given.Loss, "squared") // it is not chosen from the labels
	plan, err := recipe.LoadPlan(j.plan)
	return plan.Train, err
}

func (j *trainJob) inputs() (in recipe.Inputs, err error) {
	in.Threads, in.Reducer = j.threads, j.ranks.Reducer
	if in.Init, err = loadModel(j.init); err != nil {
		return in, err
	}
	if len(j.classes) > 0 && in.Init == nil {
		return in, errors.New("classes names the classes of the model given to init")
	} else if len(j.classes) > 0 {
		if in.Init, err = in.Init.WithClasses(j.classes); err != nil {
			return in, fmt.Errorf("classes: %w", err)
		}
	}
	if in.Resume, err = loadModel(j.resume); err != nil {
		return in, err
	}
	if in.Resume != nil && in.Init == nil {
		in.Init = in.Resume.Inherited()
	}
	in.Valid, err = j.tables.open(j.valid)
	return in, err
}

func (j *trainJob) observer(bar *progress) func(boost.Progress) error {
	keep := func(boost.Progress) error { return nil }
	if j.checkpoint != "" {
		keep = boost.Checkpoints(j.checkpoint, j.checkpointEvery)
	}
	return func(p boost.Progress) error {
		bar.update(p.Round, p.Rounds, func() string { return fmt.Sprintf("round %d/%d, loss %.5g", p.Round, p.Rounds, p.TrainLoss) })
		j.ranks.report(p)
		return keep(p)
	}
}

func (j *trainJob) saveInterrupted(model *boost.Model, table string) error {
	path := cmp.Or(j.checkpoint, j.output+".checkpoint")
	if err := model.Save(path); err != nil {
		return err
	}
	words := []string{"coppice", "train", table, "--resume", path, "-o", j.output}
	// The checkpoint holds the settings, but not where the data is or how to read it.
	for _, name := range []string{"valid", "plan", "checkpoint", "separator", "decimal", "date-format", "encoding", "no-header", "mpi"} {
		if flag := j.flags.Lookup(name); flag.Value.String() != flag.DefValue {
			words = append(words, "--"+name+"="+flag.Value.String())
		}
	}
	return fmt.Errorf("%w after %d rounds, which are saved in %s; go on with: %s", context.Canceled, model.Rounds(), path, shellLine(words))
}
