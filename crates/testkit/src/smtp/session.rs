//! The mock's side of one connection.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
    sync::{Arc, Mutex},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::{Shared, SmtpMail, SmtpMode, SmtpScript, lock};

pub(super) fn serve(
    socket: TcpStream,
    shared: &Mutex<Shared>,
    tls: Arc<ServerConfig>,
) -> io::Result<()> {
    const GREETING: &str = "220 mock.test ready";
    let script = lock(shared).script.clone();
    if script.mode != SmtpMode::ImplicitTls {
        let mut plain = Session::new(&socket, shared, &script, false);
        plain.say(GREETING)?;
        if plain.converse()? == Ending::Quit {
            return Ok(());
        }
    }
    let server = ServerConnection::new(tls).map_err(io::Error::other)?;
    let mut secure = Session::new(StreamOwned::new(server, socket), shared, &script, true);
    if script.mode == SmtpMode::ImplicitTls {
        secure.say(GREETING)?;
    }
    secure.converse().map(drop)
}

#[derive(PartialEq)]
enum Ending {
    Quit,
    StartTls,
}

struct Session<'a, S> {
    stream: BufReader<S>,
    shared: &'a Mutex<Shared>,
    script: &'a SmtpScript,
    logged_in: bool,
    mail: SmtpMail,
}

impl<'a, S: Read + Write> Session<'a, S> {
    fn new(stream: S, shared: &'a Mutex<Shared>, script: &'a SmtpScript, encrypted: bool) -> Self {
        Self {
            stream: BufReader::new(stream),
            shared,
            script,
            logged_in: false,
            mail: SmtpMail {
                encrypted,
                ..SmtpMail::default()
            },
        }
    }

    fn say(&mut self, reply: &str) -> io::Result<()> {
        let stream = self.stream.get_mut();
        stream.write_all(format!("{reply}\r\n").as_bytes())?;
        stream.flush()
    }

    fn hear(&mut self) -> io::Result<String> {
        let mut line = String::new();
        match self.stream.read_line(&mut line)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(line.trim_end_matches(['\r', '\n']).to_owned()),
        }
    }

    fn converse(&mut self) -> io::Result<Ending> {
        let script = self.script;
        let needs_tls = script.mode == SmtpMode::StartTls && !self.mail.encrypted;
        loop {
            let line = self.hear()?;
            lock(self.shared).record.commands.push(line.clone());
            let (verb, argument) = line.split_once(' ').unwrap_or((&line, ""));
            let address = argument.split(['<', '>']).nth(1).unwrap_or("").to_owned();
            let scripted = script.replies.iter().find(|(at, _)| line.starts_with(at));
            let reply = match (scripted, verb) {
                (Some((_, reply)), _) if reply.is_empty() => return Ok(Ending::Quit),
                (Some((_, reply)), _) => reply.clone(),
                (_, "QUIT") => return self.say("221 Bye").map(|()| Ending::Quit),
                (_, "EHLO") => self.hello(argument, needs_tls),
                (_, "STARTTLS") if needs_tls => {
                    return self.say("220 Go ahead").map(|()| Ending::StartTls);
                }
                _ if needs_tls => "530 5.7.0 Must issue a STARTTLS command first".into(),
                (_, "AUTH") => self.log_in(argument)?,
                _ if script.password.is_some() && !self.logged_in => {
                    "530 5.7.0 Authentication required".into()
                }
                (_, "MAIL") => {
                    (self.mail.from, self.mail.to) = (address, Vec::new());
                    "250 OK".into()
                }
                (_, "RCPT") if script.refused_recipients.contains(&address) => {
                    "550 5.1.1 No such user".into()
                }
                (_, "RCPT") => {
                    self.mail.to.push(address);
                    "250 OK".into()
                }
                (_, "DATA") => self.take_mail()?,
                _ => "502 5.5.2 Unknown command".into(),
            };
            self.say(&reply)?;
        }
    }

    fn hello(&self, name: &str, needs_tls: bool) -> String {
        if self.script.qualified_hello_only && !name.contains('.') {
            return "504 5.5.2 Need a fully-qualified hostname".into();
        }
        let offer = match self.script.password {
            _ if needs_tls => "STARTTLS",
            Some(_) if self.script.auth_login => "AUTH LOGIN",
            Some(_) => "AUTH PLAIN",
            None => "HELP",
        };
        format!("250-mock.test\r\n250 {offer}")
    }

    fn log_in(&mut self, argument: &str) -> io::Result<String> {
        let (user, sent, password) = if let Some(sent) = argument.strip_prefix("PLAIN ") {
            let both = decode(sent)?;
            let (user, password) = both
                .trim_start_matches('\0')
                .split_once('\0')
                .unwrap_or_default();
            (user.to_owned(), sent.to_owned(), password.to_owned())
        } else {
            let user = decode(&self.ask("Username:")?)?;
            let sent = self.ask("Password:")?;
            let password = decode(&sent)?;
            (user, sent, password)
        };
        self.logged_in = self.script.password.as_ref() == Some(&password);
        let refusal = format!("535 5.7.8 Wrong password {password} in {sent}");
        lock(self.shared).record.credentials.push((user, password));
        Ok(if self.logged_in {
            "235 OK".into()
        } else {
            refusal
        })
    }

    fn ask(&mut self, question: &str) -> io::Result<String> {
        self.say(&format!("334 {}", STANDARD.encode(question)))?;
        self.hear()
    }

    fn take_mail(&mut self) -> io::Result<String> {
        self.say("354 Go ahead")?;
        let mut mail = self.mail.clone();
        while let Some(line) = Some(self.hear()?).filter(|line| line != ".") {
            mail.data
                .extend([line.strip_prefix('.').unwrap_or(&line), "\n"]);
        }
        lock(self.shared).record.messages.push(mail);
        Ok("250 Queued".into())
    }
}

fn decode(base64: &str) -> io::Result<String> {
    let bytes = STANDARD.decode(base64).map_err(io::Error::other)?;
    String::from_utf8(bytes).map_err(io::Error::other)
}
