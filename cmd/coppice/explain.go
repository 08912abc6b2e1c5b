package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/explain"
	"github.com/coppice-ml/coppice/cmd/coppice/internal/report"
	"github.com/coppice-ml/coppice/data"
)

func init() { commands = append(commands, explainCommand) }

type explainJob struct {
	*app
	flags     *pflag.FlagSet
	tables    *tables
	shuffling explain.Shuffling
	found     report.Explanation

	contributions, report string
	dependence, drop      []string
}

func explainCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "explain MODEL [DATA]", Short: "Show what a model learned", Args: arguments("MODEL", "[DATA]"),
		Example: "  coppice explain model.json --tree 1\n  coppice explain model.json test.csv --contributions shap.csv --report explain.html",
	}
	flags := command.Flags()
	flags.SortFlags = false
	job := &explainJob{app: a, flags: flags}
	flags.StringVar(&job.contributions, "contributions", "", "table to write each row's SHAP values to; - prints it in place of the summary")
	flags.StringSliceVar(&job.dependence, "dependence", nil, "columns to give the partial dependence on (default in a report: the most important)")
	flags.IntVar(&job.found.Tree, "tree", 0, "print this tree, from 1, as rules")
	reportFlag(flags, &job.report)
	flags.IntVar(&job.shuffling.Rows, "sample", 0, fmt.Sprintf("most rows to measure importance on (default %d)", explain.DefaultRows))
	flags.IntVar(&job.shuffling.Repeats, "repeats", explain.DefaultRepeats, "shuffles of each column for permutation importance (0: none)")
	flags.StringVar(&job.shuffling.Metric, "metric", "", "metric of permutation importance (default: the loss's first)")
	flags.StringVar(&job.shuffling.Target, "target", "", "column of labels (default: the model's)")
	flags.StringSliceVar(&job.drop, "drop", nil, "columns that are not features, for an imported model without names")
	job.tables = newTables(a, flags)
	load := firstRounds(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		defer job.tables.close()
		model, err := load(args[0])
		if err != nil {
			return err
		}
		return job.run(command.Context(), model, args[0], append(args, "")[1])
	}
	return command
}

func (j *explainJob) check(modelPath, path string) error {
	for _, name := range []string{"contributions", "dependence", "sample", "repeats", "metric", "target", "drop"} {
		if path == "" && j.flags.Changed(name) {
			return fmt.Errorf("%s needs rows; give DATA after the model", name)
		}
	}
	if j.contributions == "-" && j.report == "" && (j.dependence != nil || j.flags.Changed("tree")) {
		return errors.New("the contributions take standard output, so nothing else can be printed; write them to a file")
	}
	return cmp.Or(checkOutput(j.contributions, modelPath, path), checkReport(j.report, j.contributions, modelPath, path))
}

func (j *explainJob) run(ctx context.Context, model *boost.Model, modelPath, path string) error {
	if err := j.check(modelPath, path); err != nil {
		return err
	}
	source, err := j.tables.open(path)
	if err != nil {
		return err
	}
	if source != nil {
		if _, err := data.IndexNames(source.Columns()).FindAll(source.Name(), j.drop); err != nil {
			return fmt.Errorf("drop: %w", err)
		}
		if model, source, err = model.Align(source, append(j.drop, j.shuffling.Target)...); err != nil {
			return err
		}
	}
	e := &j.found
	e.Model, e.Gain = model, explain.Gains(model)
	if j.flags.Changed("tree") {
		if e.Rules, err = explain.Rules(model, e.Tree); err != nil {
			return err
		}
	}
	if source != nil {
		if err := j.useRows(ctx, source); err != nil {
			return err
		}
	} else if !e.Gain.OnlyTrees && e.Gain.Trees > 0 {
		j.note("note: only trees record their gain; give DATA to measure the importance of the columns in the whole model")
	}
	page := report.Explain(modelPath, e)
	if j.contributions == "-" {
		return page.Save(j.report)
	}
	return cmp.Or(printResult(j.app, summariseExplanation(e, j.contributions), page.Text()), page.Save(j.report))
}

func (j *explainJob) useRows(ctx context.Context, source data.Source) (err error) {
	var unseen map[string]int
	if j.contributions != "-" || j.report != "" {
		if unseen, err = j.measure(ctx, source); err != nil {
			return err
		}
	}
	if j.contributions != "" {
		if unseen, err = j.writeContributions(ctx, source); err != nil {
			return err
		}
	}
	j.tables.notes()
	j.warnUnseen(unseen)
	return nil
}

// measure finds what needs only a sample of the rows.
func (j *explainJob) measure(ctx context.Context, source data.Source) (unseen map[string]int, err error) {
	const chartedColumns = 12
	e := &j.found
	j.shuffling.Seed, j.shuffling.Threads = j.seed, j.threads
	sample, unseen, err := explain.Draw(ctx, e.Model, source, j.shuffling.Options)
	if errors.Is(err, explain.ErrNoRows) && j.contributions != "" && j.dependence == nil {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	e.Rows = sample.Rows()
	if e.Contributions, err = sample.MeanContributions(ctx); err != nil {
		return nil, err
	}
	if err := j.permute(ctx, source); err != nil {
		return nil, err
	}
	names := j.dependence
	if e.ListDependences = names != nil; names == nil && j.report != "" {
		columns, used := explain.Columns(e.Model), slices.DeleteFunc(e.Ranking(), func(column int) bool { return e.Contributions[column] == 0 })
		for _, column := range used[:min(len(used), chartedColumns)] {
			names = append(names, columns[column])
		}
	}
	e.Dependences, err = sample.Dependences(ctx, names)
	return unseen, err
}

// permute needs labels. Unless it was asked for, rows without usable ones only get a note.
func (j *explainJob) permute(ctx context.Context, source data.Source) (err error) {
	if j.shuffling.Repeats == 0 {
		return nil
	}
	j.found.Permutation, err = explain.Permute(ctx, j.found.Model, source, j.shuffling)
	if err == nil || ctx.Err() != nil || slices.ContainsFunc([]string{"target", "metric", "repeats"}, j.flags.Changed) {
		return err
	}
	j.note("note: there is no permutation importance, which needs labels: " + err.Error())
	return nil
}

func (j *explainJob) writeContributions(ctx context.Context, source data.Source) (unseen map[string]int, err error) {
	writer, discard, err := j.create(j.contributions, explain.Fields(j.found.Model))
	if err != nil {
		return nil, err
	}
	defer discard()
	unseen, err = explain.Contribute(ctx, j.found.Model, source, j.threads, func(c *explain.Contributions) error { return writer.Write(c.Batch()) })
	if err != nil {
		return nil, err
	}
	return unseen, writer.Close()
}
