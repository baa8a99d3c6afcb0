package postgres

import (
	"fmt"

	"github.com/caisson-dts/caisson/plugins/internal/survey"
	"github.com/caisson-dts/caisson/sdk"
)

// loadNext is loadTable for one of what may be many tables.
func (c *connector) loadNext(name sdk.TableName) (*table, error) {
	t, ok, err := c.survey.Take(name, func(schema string) (map[sdk.TableName]*table, error) {
		tables, err := c.loadTables(schema, fmt.Sprintf("NOT c.relispartition ORDER BY c.relname < %s::name, c.relname LIMIT %d", quoteText(name.Name), survey.Most))
		if err != nil && sdk.AsError(err).Code == sdk.CodeData { // the odd name may be another table's
			return nil, nil
		}
		return tables, err
	})
	if ok || err != nil {
		return t, err
	}
	return c.loadTable(name)
}
