package boost

import "time"

// Checkpoints returns an observer that saves the run to path: after the first
// and last round, and in between no more often than every so long, nor for more
// than a twentieth of the time. Each save is by rename, so the file is always whole.
func Checkpoints(path string, every time.Duration) func(Progress) error {
	var next time.Time
	return func(p Progress) error {
		start := time.Now()
		if start.Before(next) && p.Round < p.Rounds {
			return nil
		}
		err := p.Checkpoint().Save(path)
		next = start.Add(max(every, 20*time.Since(start)))
		return err
	}
}
