package mysql

import (
	"context"
	"fmt"

	"github.com/caisson-dts/caisson/sdk"
)

const markColumns = ` (
	data_origin_node varchar(255) NOT NULL, src_node varchar(255) NOT NULL, dst_node varchar(255) NOT NULL, n bigint,
	PRIMARY KEY (data_origin_node, src_node, dst_node))`

func (c *connector) Mark(_ context.Context, mark sdk.Mark) error {
	if mark.Origin == "" {
		return c.createOwn(mark.Table, markColumns)
	}
	w, err := c.writing()
	if err != nil {
		return err
	}
	if !w.held {
		return sdk.Errorf(sdk.CodeInternal, "a mark needs a write that is held")
	}
	// A row that did not change would not be logged.
	if _, err := w.run(fmt.Appendf(nil, "INSERT INTO %s (data_origin_node, src_node, dst_node, n) VALUES (%s, %s, %s, 1) ON DUPLICATE KEY UPDATE n = COALESCE(n, 0) + 1",
		quoteTable(mark.Table), quoteText(mark.Origin), quoteText(mark.From), quoteText(mark.To))); err != nil {
		return w.abandon(err)
	}
	return nil
}
