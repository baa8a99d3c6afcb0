package mysql

import "github.com/caisson-dts/caisson/sdk"

// target is a table being written.
type target struct {
	*table
	keys          []*index
	transactional bool
	// crowded is set while inserts keep finding rows to replace.
	crowded bool
	ties    *ties
}

// layout is a shape bound to its target.
type layout struct {
	*target
	shape    *sdk.Shape
	bindings []binding
	places   map[*column]int
}

func (w *writer) targetOf(name sdk.TableName) (*target, error) {
	if t, ok := w.targets[name]; ok {
		return t, nil
	}
	loaded, err := w.loadNext(name)
	if err != nil {
		return nil, err
	}
	t := &target{table: loaded, keys: loaded.uniqueKeys()}
	if t.transactional, err = w.transactional(loaded); err != nil {
		return nil, err
	}
	w.targets[name] = t
	return t, nil
}

func (w *writer) layoutOf(shape *sdk.Shape) (*layout, error) {
	if l, ok := w.layouts[shape]; ok {
		return l, nil
	}
	t, err := w.targetOf(shape.Table)
	if err != nil {
		return nil, err
	}
	l := &layout{target: t, shape: shape, places: map[*column]int{}}
	for i, from := range shape.Columns {
		to := t.column(from.Name)
		if _, twice := l.places[to]; twice {
			return nil, sdk.Errorf(sdk.CodeData, "two columns of a row are both column %s of %s", to.Name, t.name)
		}
		if l.bindings = append(l.bindings, bind(shape, i, to)); to != nil {
			l.places[to] = i
		}
	}
	w.layouts[shape] = l
	return l, nil
}

func (l *layout) missingColumn(at int) error {
	return sdk.Errorf(sdk.CodeNotFound, "table %s has no column %s; add it there, or else rename or drop it, with col_map, ignore_cols or the script", l.name, l.shape.Columns[at].Name)
}
