package task

import (
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Marker is [data_marker]: how a task that is one leg of a two-way sync labels what it writes.
type Marker struct {
	Table    sdk.TableName
	From, To string
	// Takes are the origins whose marked transactions are copied.
	Takes []string
}

func (d *document) names(id string) (names []string) {
	for name := range strings.SplitSeq(d.text(id), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func (d *document) readMarker(t *Task) (err error) {
	const longestNode = 255
	if d.sections["data_marker"] == 0 {
		return nil
	}
	for _, name := range []string{"topo_name", "src_node", "dst_node", "do_nodes", "marker"} {
		if id := "[data_marker] " + name; !d.has(id) {
			return d.errorAt(id, "is missing; two-way sync needs topo_name, src_node, dst_node, do_nodes and marker")
		} else if strings.HasSuffix(name, "_node") && (len(d.text(id)) > longestNode || len(d.names(id)) != 1) {
			return d.errorAt(id, "must be one name, of at most %d bytes", longestNode)
		}
	}
	m := &Marker{From: d.names("[data_marker] src_node")[0], To: d.names("[data_marker] dst_node")[0]}
	ignored := d.names("[data_marker] ignore_nodes")
	m.Takes = slices.DeleteFunc(d.names("[data_marker] do_nodes"), func(node string) bool { return slices.Contains(ignored, node) })
	switch m.Table, err = d.tableName("[data_marker] marker"); {
	case err != nil:
		return err
	case m.From == m.To:
		return d.errorAt("[data_marker] dst_node", "is src_node too; give each database a name of its own")
	case slices.Contains(m.Takes, m.To):
		return d.errorAt("[data_marker] do_nodes", "has dst_node %.40q, whose own changes would go round for ever; move it to ignore_nodes", m.To)
	}
	t.Marker, t.OwnTables = m, append(t.OwnTables, m.Table)
	return nil
}
