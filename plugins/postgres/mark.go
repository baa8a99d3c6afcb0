package postgres

import (
	"context"
	"fmt"

	"github.com/caisson-dts/caisson/sdk"
)

const markColumns = `(data_origin_node varchar(255) NOT NULL, src_node varchar(255) NOT NULL, dst_node varchar(255) NOT NULL, n bigint,
	PRIMARY KEY (data_origin_node, src_node, dst_node))`

func (c *connector) Mark(_ context.Context, mark sdk.Mark) error {
	if mark.Origin == "" {
		sql, err := c.creation(mark.Table, markColumns)
		if err == nil && sql != "" {
			err = c.exec(sql)
		}
		return err
	}
	if !c.writer.held {
		return sdk.Errorf(sdk.CodeInternal, "a mark needs a write that is held")
	}
	err := c.exec(fmt.Sprintf("INSERT INTO %s AS m (data_origin_node, src_node, dst_node, n) VALUES (%s, %s, %s, 1) "+
		"ON CONFLICT (data_origin_node, src_node, dst_node) DO UPDATE SET n = coalesce(m.n, 0) + 1",
		quoteTable(mark.Table), quoteText(mark.Origin), quoteText(mark.From), quoteText(mark.To)))
	if err != nil {
		c.writer.held = false
		_ = c.exec("ROLLBACK") // a lost connection rolls back too
		return retried(err, sdk.RetrySafe)
	}
	return nil
}
