package sdk

import "context"

// Marker labels the transactions that a task writes, so that a task which reads this database does
// not send them back. It is also a [StateKeeper]. As a [ChangeReader] it sets [FirstInTransaction].
type Marker interface {
	// Mark adds 1 to n in the row of Origin, From and To, or inserts that row, within the transaction
	// that a Write has held. With no Origin it only creates the table and its schema, if they are absent.
	Mark(ctx context.Context, mark Mark) error
}

// Mark is a row of a table with the columns data_origin_node, src_node and dst_node, which are
// texts of up to 255 characters and its key, and the integer n.
type Mark struct {
	Table TableName `json:"table"`
	// Origin is the node at which the rows that follow were first written.
	Origin string `json:"origin,omitempty"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
}
