// Package survey reads the definitions of a whole schema at once, when they are asked for one after
// another. A query of the catalog costs about as much for one table as for a hundred.
package survey

import (
	"time"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	// Most is how many tables a survey should read at most.
	Most = 5000
	// A survey follows a run of questions, each within pace of the last, and is trusted for life.
	fewest = 16
	pace   = 250 * time.Millisecond
	life   = 3 * time.Second
)

// Cache holds a survey. Each answer is given once, so a second question about a table goes to the
// server. The zero Cache is empty; set it so again after changing a table.
type Cache[T any] struct {
	answers     map[sdk.TableName]T
	taken, last time.Time
	// run counts the questions that found no answer, and size those that the last survey gave.
	run, size int
}

// Take returns a table's definition, if it has been read ahead or is worth reading with its schema.
func (c *Cache[T]) Take(name sdk.TableName, read func(schema string) (map[sdk.TableName]T, error)) (answer T, ok bool, err error) {
	now := time.Now()
	if now.Sub(c.last) > pace {
		*c = Cache[T]{}
	} else if now.Sub(c.taken) > life {
		c.answers = nil
	}
	if _, known := c.answers[name]; !known {
		// The questions must have cost about as much as the survey will.
		if c.run++; c.run >= fewest+c.size/50 {
			c.answers, err = read(name.Schema)
			c.run, c.size, c.taken = 0, len(c.answers), time.Now()
		}
	}
	answer, ok = c.answers[name]
	delete(c.answers, name)
	c.last = time.Now()
	return answer, ok, err
}
