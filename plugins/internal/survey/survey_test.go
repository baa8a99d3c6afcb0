package survey

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caisson-dts/caisson/sdk"
)

func TestAnAnswerIsGivenOnceAndOnlyWhileFresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache Cache[int]
		surveys := 0
		name := func(i int) sdk.TableName { return sdk.TableName{Schema: "s", Name: strconv.Itoa(i)} }
		answered := func(i int) bool {
			_, ok, _ := cache.Take(name(i), func(string) (map[sdk.TableName]int, error) {
				surveys++
				all := map[sdk.TableName]int{}
				for i := range 100 {
					all[name(i)] = i
				}
				return all, nil
			})
			return ok
		}
		for i := range 50 {
			if answered(i) != (i >= fewest-1) {
				t.Errorf("question %d is answered too soon, or not at all", i)
			}
		}
		again := answered(49)
		time.Sleep(pace + 1)
		if late := answered(50); surveys != 1 || again || late {
			t.Errorf("%d surveys; answered twice: %t; answered after a pause: %t", surveys, again, late)
		}
	})
}
