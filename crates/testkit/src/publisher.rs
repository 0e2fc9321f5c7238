//! Just enough AMQP 0-9-1 to make queues, fill them and count them, as most senders would.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::net::TcpStream;

use crate::waiting::DEADLINE;

const METHOD: u8 = 1;
const HEADER: u8 = 2;
const BODY: u8 = 3;
const FRAME_END: u8 = 0xCE;
const FRAME_BYTES: usize = 128 << 10;

/// A class and a method.
type Method = [u8; 2];

pub struct Publisher {
    input: BufReader<TcpStream>,
    output: BufWriter<TcpStream>,
}

fn short(text: &str) -> Vec<u8> {
    [&[text.len() as u8], text.as_bytes()].concat()
}

fn long(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

impl Publisher {
    pub fn connect(port: u16) -> io::Result<Self> {
        let stream = TcpStream::connect(("127.0.0.1", port))?;
        stream.set_read_timeout(Some(DEADLINE))?;
        stream.set_nodelay(true)?;
        let mut own = Self {
            input: BufReader::new(stream.try_clone()?),
            output: BufWriter::new(stream),
        };
        own.output.write_all(b"AMQP\0\0\x09\x01")?;
        own.expect([10, 10])?;
        own.send(
            0,
            [10, 11],
            &[
                &long(b""),
                &short("PLAIN"),
                &long(b"\0guest\0guest"),
                &short("en_US"),
            ],
        )?;
        own.expect([10, 30])?;
        own.send(
            0,
            [10, 31],
            &[&[0, 1], &(FRAME_BYTES as u32).to_be_bytes(), &[0, 0]],
        )?;
        own.send(0, [10, 40], &[&short("/"), &[0, 0]])?;
        own.expect([10, 41])?;
        own.send(1, [20, 10], &[&[0]])?;
        own.expect([20, 11]).map(|_| own)
    }

    /// With no `kind` it only looks. Returns the number of messages that are ready.
    pub fn declare(&mut self, queue: &str, kind: Option<&str>) -> io::Result<u32> {
        let (flags, arguments) = match kind {
            Some(kind) => (
                2,
                [short("x-queue-type"), vec![b'S'], long(kind.as_bytes())].concat(),
            ),
            None => (1, Vec::new()),
        };
        self.send(
            1,
            [50, 10],
            &[&[0, 0], &short(queue), &[flags], &long(&arguments)],
        )?;
        let reply = self.expect([50, 11])?;
        Ok(u32::from_be_bytes(
            *reply[1 + queue.len()..].first_chunk().expect("a count"),
        ))
    }

    pub fn delete(&mut self, queue: &str) -> io::Result<()> {
        self.send(1, [50, 40], &[&[0, 0], &short(queue), &[0]])?;
        self.expect([50, 41]).map(drop)
    }

    /// In one transaction, as persistent messages.
    /// `headers` are the fields of an AMQP 0-9-1 table, which every message gets.
    pub fn publish<B: AsRef<[u8]>>(
        &mut self,
        queue: &str,
        headers: &[u8],
        messages: impl IntoIterator<Item = (Option<String>, B)>,
    ) -> io::Result<()> {
        self.send(1, [90, 10], &[])?;
        self.expect([90, 11])?;
        let table = [&(headers.len() as u32).to_be_bytes(), headers].concat();
        for (id, body) in messages {
            let body = body.as_ref();
            self.send(1, [60, 40], &[&[0, 0, 0], &short(queue), &[0]])?;
            let properties = match id {
                Some(id) => [&[0x30, 0x80], &table[..], &[2], &short(&id)].concat(),
                None => [&[0x30, 0], &table[..], &[2]].concat(),
            };
            self.frame(
                HEADER,
                1,
                &[
                    &[0, 60, 0, 0],
                    &(body.len() as u64).to_be_bytes()[..],
                    &properties,
                ]
                .concat(),
            )?;
            body.chunks(FRAME_BYTES - 8)
                .try_for_each(|part| self.frame(BODY, 1, part))?;
        }
        self.send(1, [90, 20], &[])?;
        self.expect([90, 21]).map(drop)
    }

    fn send(
        &mut self,
        channel: u8,
        [class, method]: Method,
        arguments: &[&[u8]],
    ) -> io::Result<()> {
        self.frame(
            METHOD,
            channel,
            &[&[0, class, 0, method], &arguments.concat()[..]].concat(),
        )
    }

    fn frame(&mut self, kind: u8, channel: u8, payload: &[u8]) -> io::Result<()> {
        self.output
            .write_all(&[&[kind, 0, channel], &long(payload)[..], &[FRAME_END]].concat())
    }

    /// Returns the method's arguments.
    fn expect(&mut self, [class, method]: Method) -> io::Result<Vec<u8>> {
        self.output.flush()?;
        let mut head = [0; 7];
        self.input.read_exact(&mut head)?;
        let mut payload =
            vec![0; u32::from_be_bytes([head[3], head[4], head[5], head[6]]) as usize + 1];
        self.input.read_exact(&mut payload)?;
        match payload.strip_prefix(&[0, class, 0, method]) {
            Some(arguments) => Ok(arguments.to_vec()),
            None => Err(io::Error::other(payload.escape_ascii().to_string())),
        }
    }
}
