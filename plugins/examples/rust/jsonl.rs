//! A sink that appends each change to a file, as a line of JSON.

mod caisson;
mod line;

use caisson::batch::{Reader, Writer};
use caisson::json::Json;
use caisson::{Error, Plugin, Reply, Result};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};

const INFO: &str = r#"{
    "name": "jsonl", "version": "1.0.0", "summary": "appends changes to a file of JSON lines",
    "roles": ["write_rows", "test_dump"], "wants": {"file": true}, "schemaless": true, "appends": true
}"#;

struct Sink {
    file: File,
    /// Where the last whole batch ends.
    size: u64,
    /// The label of each table that has a line.
    tables: BTreeSet<Vec<u8>>,
}

impl From<io::Error> for Error {
    fn from(e: io::Error) -> Error {
        let code = match e.kind() {
            io::ErrorKind::NotFound => "not_found",
            io::ErrorKind::PermissionDenied => "permission",
            _ => "internal",
        };
        Error::new(code, format!("cannot use the file: {e}; check its path, its permissions and the room on its disk"))
    }
}

fn open(config: &Json) -> Result<Sink> {
    let endpoint = config.get("endpoint");
    if let Some((name, _)) = endpoint.get("params").fields().first() {
        return Err(Error::new("config", format!("the URL has the parameter {name}, and jsonl takes none; remove it")));
    }
    let writable = endpoint.get("writable").is_true();
    let file = File::options().read(true).write(writable).create(writable).open(endpoint.get("path").text())?;
    let mut sink = Sink { file, size: 0, tables: BTreeSet::new() };
    sink.survey()?;
    if writable {
        sink.file.set_len(sink.size)?; // drops the batch that a crash cut short
    }
    Ok(sink)
}

/// Gives visit each line of the file, with its newline if it has one.
fn each_line(mut file: &File, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    file.rewind()?;
    let (mut reader, mut text) = (BufReader::with_capacity(1 << 16, file), Vec::new());
    while reader.read_until(b'\n', &mut text)? > 0 {
        visit(&text)?;
        text.clear();
    }
    Ok(())
}

impl Sink {
    /// Finds the whole batches, and refuses a file that this plugin did not write.
    fn survey(&mut self) -> Result<()> {
        let (mut number, mut read, mut pending) = (0u64, 0, BTreeSet::new());
        each_line(&self.file, |text| {
            number += 1;
            read += text.len() as u64;
            let is_torn = !text.ends_with(b"\n") && text.iter().zip(line::START.as_bytes()).all(|(a, b)| a == b);
            match line::label_of(text) {
                Some(label) => drop(pending.insert(label.to_vec())),
                None if is_torn => {}
                None => {
                    let message =
                        format!("line {number} of the file was not written by jsonl; give the URL of a new file");
                    return Err(Error::new("config", message));
                }
            }
            if text.ends_with(line::END.as_bytes()) {
                self.size = read;
                self.tables.extend(std::mem::take(&mut pending));
            }
            Ok(())
        })
    }

    fn write(&mut self, body: &[u8]) -> Result<Reply> {
        let mut rows = Reader::new(body)?;
        let labels: Vec<_> = rows.shapes.iter().map(|shape| line::label(&shape.json)).collect();
        let (count, mut text, mut used) = (rows.remaining(), String::new(), BTreeSet::new());
        while let Some(row) = rows.next_row()? {
            line::write(&mut text, &labels[row.shape], &rows.shapes[row.shape], &row, rows.remaining() == 0);
            used.insert(row.shape);
        }
        self.file.seek(SeekFrom::Start(self.size))?;
        if let Err(e) = self.file.write_all(text.as_bytes()).and_then(|_| self.file.sync_data()) {
            let retry = if self.file.set_len(self.size).is_ok() { "" } else { "unknown" };
            return Err(Error { retry, ..e.into() });
        }
        self.size += text.len() as u64;
        self.tables.extend(used.iter().map(|&shape| labels[shape].clone().into_bytes()));
        Ok(Reply::head(format!(r#"{{"rows":{count}}}"#)))
    }

    fn dump(&self, shape: &Json) -> Result<Reply> {
        let (label, mut read, mut out) = (line::label(shape), 0, Writer::new());
        each_line(&self.file, |text| {
            read += text.len() as u64;
            if read <= self.size && line::label_of(text) == Some(label.as_bytes()) {
                out.add(&line::read(text, shape.get("columns").items())?);
            }
            Ok(())
        })?;
        Ok(Reply::body(out.finish(&[shape.to_string().as_bytes()])))
    }
}

impl Plugin for Sink {
    fn call(&mut self, op: &str, head: &Json, body: &[u8]) -> Result<Reply> {
        match op {
            "write.prepare" => {
                let empty = !self.tables.contains(line::label(head.get("shape")).as_bytes());
                Ok(Reply::head(format!(r#"{{"empty":{empty},"keyless":true}}"#)))
            }
            "write.rows" => self.write(body),
            "test.dump" => self.dump(head),
            _ => Err(Error::unknown_call(op)),
        }
    }
}
