package mysql

import (
	"fmt"

	"github.com/caisson-dts/caisson/sdk"
)

// cascadingLink is a foreign key by which InnoDB changes rows unseen by the log. Its names are folded.
type cascadingLink struct{ child, parent sdk.TableName }

func (c *connector) cascadingLinks() ([]cascadingLink, error) {
	if c.cascading != nil {
		return c.cascading, nil
	}
	// MariaDB shows a key's rules only to an account that may write. Then any key counts.
	inert, err := c.query("SELECT CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS " +
		"WHERE UPDATE_RULE IN ('RESTRICT', 'NO ACTION') AND DELETE_RULE IN ('RESTRICT', 'NO ACTION')")
	if err != nil {
		return nil, err
	}
	keys, err := c.query("SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME " +
		"FROM information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL AND ORDINAL_POSITION = 1")
	if err != nil {
		return nil, err
	}
	passed := map[[3]string]bool{}
	for _, row := range inert {
		passed[[3]string{row.text(0), row.text(1), row.text(2)}] = true
	}
	c.cascading = []cascadingLink{}
	for _, row := range keys {
		if !passed[[3]string{row.text(0), row.text(1), row.text(2)}] {
			c.cascading = append(c.cascading, cascadingLink{
				child:  c.foldTable(sdk.TableName{Schema: row.text(0), Name: row.text(1)}),
				parent: c.foldTable(sdk.TableName{Schema: row.text(3), Name: row.text(4)}),
			})
		}
	}
	return c.cascading, nil
}

// warnOfCascades names each followed table whose rows can change with no change that is followed.
func (f *follower) warnOfCascades() error {
	links, err := f.cascadingLinks()
	for _, link := range links {
		if f.tables[link.child] != nil && f.tables[link.parent] == nil {
			f.cfg.Host.Log(sdk.LevelWarn, fmt.Sprintf("%s has a foreign key to %s, which is not followed: "+
				"what that key cascades is not in the binlog and will not reach the target; add %[2]s to the filter", link.child, link.parent))
		}
	}
	return err
}
