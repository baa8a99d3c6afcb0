//! A transform as it might be written for a later minor version. Its setting says what it does.

#[path = "../../../../plugins/examples/rust/caisson/mod.rs"]
mod caisson;

use caisson::batch::{Reader, Writer};
use caisson::json::Json;
use caisson::{Error, Plugin, Reply, Result};

const INFO: &str = r#"{
    "name": "future", "version": "9", "abi_minor": 99, "roles": ["foresee", "transform"], "novel": {"deep": [1]},
    "wants": {"novel": true}, "types": ["int", "text", "novel"], "lacks": ["novel"],
    "settings": [{"name": "does", "type": "novel", "novel": 1}]
}"#;

struct Future(String);

fn open(config: &Json) -> Result<Future> {
    Ok(Future(config.get("settings").get("does").text().into()))
}

impl Plugin for Future {
    fn call(&mut self, _op: &str, _head: &Json, body: &[u8]) -> Result<Reply> {
        let (mut rows, mut out) = (Reader::new(body)?, Writer::new());
        while let Some(mut row) = rows.next_row()? {
            row.marks |= 0xc0;
            out.add(&row);
        }
        let shape = rows.shapes[0].json.to_string().replace('{', r#"{"novel":[{}],"#);
        let mut body = out.finish(&[shape.replace(r#""type":"text""#, r#""type":"novel""#).as_bytes()]);
        match self.0.as_str() {
            "code" => return Err(Error { code: "novel", retry: "novel", message: "a failure yet to come".into() }),
            "operation" => body[18] = 4,
            "kind" => body[23] |= 6 << 5,
            _ => {}
        }
        Ok(Reply { head: r#"{"novel":true}"#.into(), body })
    }
}
