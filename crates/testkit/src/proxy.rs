//! A TCP proxy that makes outages out of real sockets.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::thread;

use crate::free_port;

const CHUNK_BYTES: usize = 64 * 1024;

/// Runs on threads of its own, so it goes on while a test blocks.
///
/// To lose a commit's reply: `hold_replies_after(b"COMMIT")`, wait for `is_holding_a_reply`, `cut`.
pub struct Proxy {
    port: u16,
    server_port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    listener: Option<Arc<TcpListener>>,
    sockets: Vec<Weak<TcpStream>>,
    replies: Replies,
    is_holding_a_reply: bool,
}

#[derive(Default, PartialEq)]
enum Replies {
    #[default]
    Pass,
    HoldAfter(Vec<u8>),
    Hold,
}

impl Proxy {
    /// Forwards a free port to `server_port` on loopback.
    pub fn to(server_port: u16) -> Self {
        let proxy = Self {
            port: free_port(),
            server_port,
            shared: Arc::default(),
        };
        proxy.accept();
        proxy
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Closes every open connection. Held replies are lost, and later ones pass.
    pub fn cut(&self) {
        for socket in self.shared.state().sockets.drain(..) {
            if let Some(socket) = socket.upgrade() {
                let _ = socket.shutdown(Shutdown::Both);
            }
        }
        self.release_replies();
    }

    /// Every open connection drops all packets from now on, as if its machine had gone. Later ones work.
    #[cfg(target_os = "linux")]
    pub fn vanish(&self) {
        const RETURN_NOTHING: socket2::SockFilter = socket2::SockFilter::new(0x06, 0, 0, 0);
        let state = self.shared.state();
        for socket in state.sockets.iter().filter_map(Weak::upgrade) {
            let filtered = socket2::SockRef::from(&*socket).attach_filter(&[RETURN_NOTHING]);
            filtered.expect("a socket takes a filter");
        }
    }

    /// Closes the port. Open connections go on.
    pub fn refuse(&self) {
        if let Some(listener) = self.shared.state().listener.take() {
            let _ = rustix::net::shutdown(&*listener, rustix::net::Shutdown::Both);
        }
    }

    /// Opens the port again.
    pub fn accept(&self) {
        self.shared.state().listener.get_or_insert_with(|| {
            let address = (Ipv4Addr::LOCALHOST, self.port);
            let listener = Arc::new(TcpListener::bind(address).expect("the proxy's port is free"));
            let (shared, server_port) = (self.shared.clone(), self.server_port);
            let accepting = listener.clone();
            thread::spawn(move || {
                while let Ok((client, _)) = accepting.accept() {
                    // Where the server is down, the client sees its connection closed.
                    let _ = shared.join(client, server_port);
                }
            });
            listener
        });
    }

    /// Requests still reach the server, but its replies wait here.
    pub fn hold_replies(&self) {
        self.shared.state().replies = Replies::Hold;
    }

    /// Lets replies pass until a client sends these bytes in one write, and holds them from then on.
    pub fn hold_replies_after(&self, request: &[u8]) {
        self.let_replies_pass(Replies::HoldAfter(request.to_vec()));
    }

    /// Whether the server has sent something that is waiting here.
    pub fn is_holding_a_reply(&self) -> bool {
        self.shared.state().is_holding_a_reply
    }

    pub fn release_replies(&self) {
        self.let_replies_pass(Replies::Pass);
    }

    fn let_replies_pass(&self, replies: Replies) {
        let mut state = self.shared.state();
        state.replies = replies;
        state.is_holding_a_reply = false;
        self.shared.changed.notify_all();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.refuse();
        self.cut();
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn join(self: &Arc<Self>, client: TcpStream, server_port: u16) -> io::Result<()> {
        let server = Arc::new(TcpStream::connect((Ipv4Addr::LOCALHOST, server_port))?);
        let client = Arc::new(client);
        let mut state = self.state();
        // Accepted just before `refuse`, it would otherwise slip past the `cut` that follows.
        if state.listener.is_none() {
            return Ok(());
        }
        for socket in [&client, &server] {
            socket.set_nodelay(true)?;
            state.sockets.push(Arc::downgrade(socket));
        }
        self.forward(client.clone(), server.clone(), Self::before_request);
        self.forward(server, client, Self::before_reply);
        Ok(())
    }

    fn forward(self: &Arc<Self>, from: Arc<TcpStream>, to: Arc<TcpStream>, gate: fn(&Self, &[u8])) {
        let shared = self.clone();
        thread::spawn(move || {
            let mut chunk = vec![0; CHUNK_BYTES];
            while let Ok(length @ 1..) = (&*from).read(&mut chunk) {
                gate(&shared, &chunk[..length]);
                if (&*to).write_all(&chunk[..length]).is_err() {
                    break;
                }
            }
            let _ = to.shutdown(Shutdown::Both);
        });
    }

    fn before_request(&self, request: &[u8]) {
        let mut state = self.state();
        if let Replies::HoldAfter(trigger) = &state.replies
            && request.windows(trigger.len()).any(|part| part == trigger)
        {
            state.replies = Replies::Hold;
        }
    }

    fn before_reply(&self, _reply: &[u8]) {
        let mut state = self.state();
        while state.replies == Replies::Hold {
            state.is_holding_a_reply = true;
            state = self.changed.wait(state).unwrap();
        }
    }
}
