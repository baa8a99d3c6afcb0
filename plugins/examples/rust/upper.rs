//! A transform that puts the text of some columns in upper case.

mod caisson;

use caisson::batch::{Cell, Kind, Reader, Shape, Writer};
use caisson::json::Json;
use caisson::{Error, Plugin, Reply, Result};

const INFO: &str = r#"{
    "name": "upper", "version": "1.0.0", "summary": "puts columns in upper case", "roles": ["transform"],
    "settings": [{"name": "columns", "type": "strings", "required": true, "summary": "their names, in any table"}]
}"#;

struct Upper {
    columns: Vec<String>,
}

fn open(config: &Json) -> Result<Upper> {
    let columns: Vec<_> = config.get("settings").get("columns").items().iter().map(|name| name.text().into()).collect();
    if columns.is_empty() {
        return Err(Error::new("config", r#"the setting columns is empty; name some, as in columns = ["city"]"#));
    }
    Ok(Upper { columns })
}

impl Upper {
    fn raise(&self, shape: &Shape, column: &Json, cell: &mut Cell) -> Result<()> {
        let name = column.get("name").text();
        let is_text = match cell.kind {
            Kind::Value => column.get("type").text() == "text",
            kind => kind == Kind::Text || kind == Kind::Raw,
        };
        if !is_text || !self.columns.iter().any(|wanted| wanted == name) {
            return Ok(());
        }
        let text = std::str::from_utf8(&cell.data).ok().filter(|_| cell.kind != Kind::Raw).ok_or_else(|| {
            let table = shape.json.get("table").get("name").text();
            let fix = "mend the value, or take the column out of the setting columns";
            Error::new("data", format!("column {name} of {table} has a text that is not UTF-8; {fix}"))
        })?;
        cell.data = text.to_uppercase().into_bytes().into();
        Ok(())
    }
}

impl Plugin for Upper {
    fn call(&mut self, op: &str, _head: &Json, body: &[u8]) -> Result<Reply> {
        if op != "transform" {
            return Err(Error::unknown_call(op));
        }
        let (mut rows, mut out) = (Reader::new(body)?, Writer::new());
        while let Some(mut row) = rows.next_row()? {
            let shape = &rows.shapes[row.shape];
            // The before image too, or an update would not find the row that an insert wrote.
            for image in row.before.iter_mut().chain(&mut row.after) {
                for (column, cell) in shape.columns().iter().zip(image) {
                    self.raise(shape, column, cell)?;
                }
            }
            out.add(&row);
        }
        Ok(Reply::body(out.finish(&rows.shapes.iter().map(|shape| shape.encoded).collect::<Vec<_>>())))
    }
}
