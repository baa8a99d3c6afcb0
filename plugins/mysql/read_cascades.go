package mysql

import (
	"fmt"

	"github.com/caisson-dts/caisson/sdk"
)

// foreignKeys reads them once.
func (c *connector) foreignKeys() (_ []foreignColumn, err error) {
	if c.foreign == nil {
		c.foreign, err = c.foreignColumns()
	}
	return c.foreign, err
}

// cascades reports whether InnoDB changes rows by the key, unseen by the log.
func (f foreignColumn) cascades() bool { return f.onDelete || f.onUpdate }

// warnOfCascades names each followed table whose rows can change with no change that is followed.
func (f *follower) warnOfCascades() error {
	keys, err := f.foreignKeys()
	warned := map[[2]sdk.TableName]bool{}
	for _, link := range keys {
		if pair := [2]sdk.TableName{link.child, link.parent}; link.cascades() && f.tables[link.child] != nil && f.tables[link.parent] == nil && !warned[pair] {
			warned[pair] = true
			f.cfg.Host.Log(sdk.LevelWarn, fmt.Sprintf("%s has a foreign key to %s, which is not followed: "+
				"what that key cascades is not in the binlog and will not reach the target; add %[2]s to the filter", link.child, link.parent))
		}
	}
	return err
}
