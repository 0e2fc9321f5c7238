//! A zip whose bytes are taken away as they are made.

use std::{
    io::{self, Write},
    sync::mpsc::{Receiver, Sender, channel},
};

use model::{Error, ErrorKind, Result, TimeZone, Timestamp};
use zip::{
    CompressionMethod, DateTime, ZipWriter,
    write::{SimpleFileOptions, StreamWriter},
};

struct Outlet(Sender<Vec<u8>>);

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Nobody wants the end of a download that was given up.
        let _ = self.0.send(bytes.to_vec());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct Archive {
    /// `None` once it is finished.
    zip: Option<ZipWriter<StreamWriter<Outlet>>>,
    made: Receiver<Vec<u8>>,
    folder: String,
    time: DateTime,
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Unavailable,
        format!("The zip cannot be made: {cause}"),
    )
}

impl Archive {
    pub fn new(folder: String, now: Timestamp) -> Self {
        let (outlet, made) = channel();
        let now = now.to_zoned_datetime(TimeZone::UTC);
        let [month, day, hour, minute] =
            [now.month(), now.day(), now.hour(), now.minute()].map(|it| it as u8);
        let time = DateTime::from_date_and_time(now.year() as u16, month, day, hour, minute, 0);
        Self {
            zip: Some(ZipWriter::new_stream(Outlet(outlet))),
            made,
            folder,
            time: time.unwrap_or_default(),
        }
    }

    fn zip(&mut self) -> &mut ZipWriter<StreamWriter<Outlet>> {
        self.zip.as_mut().expect("nothing follows the finish")
    }

    pub fn begin(&mut self, name: &str) -> Result<()> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(1))
            .last_modified_time(self.time)
            .large_file(name.ends_with(".log"));
        let name = format!("{}/{name}", self.folder);
        self.zip().start_file(name, options).map_err(failed)
    }

    pub fn write(&mut self, text: &str) -> Result<()> {
        self.zip().write_all(text.as_bytes()).map_err(failed)
    }

    pub fn finish(&mut self) -> Result<()> {
        let finished = self.zip.take().map(ZipWriter::finish).transpose();
        finished.map(drop).map_err(failed)
    }

    /// What has been made since the last call.
    pub fn take(&mut self) -> Vec<u8> {
        Vec::from_iter(self.made.try_iter()).concat()
    }
}
