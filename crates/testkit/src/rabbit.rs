//! A RabbitMQ node of the test's own, which can be killed and started again.

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::free_port;
use crate::keeper::{Keeper, find_program};
use crate::publisher::Publisher;

const ADVICE: &str = "set REPRISE_TEST_RABBITMQ to the folder of conda-forge's `rabbitmq-server`";

static SHARED: LazyLock<RabbitMq> = LazyLock::new(|| RabbitMq::start(""));
static CREATED: AtomicU32 = AtomicU32::new(0);

pub struct RabbitMq {
    node: Keeper,
    /// Erlang's registry of nodes, which the node would otherwise start and leave running.
    _registry: Keeper,
    port: u16,
}

#[derive(Clone, Copy)]
pub enum QueueKind {
    Classic,
    Quorum,
}

impl RabbitMq {
    /// The node that the tests of this process share. Do not stop it.
    pub fn shared() -> &'static Self {
        &SHARED
    }

    /// `settings` are more lines for rabbitmq.conf.
    pub fn start(settings: &str) -> Self {
        let prefix = std::env::var_os("REPRISE_TEST_RABBITMQ").map(PathBuf::from);
        let folders = prefix
            .iter()
            .flat_map(|it| [it.join("lib/rabbitmq/sbin"), it.join("bin")]);
        let program = |name| find_program(name, folders.clone().collect(), ADVICE);
        let (port, registry_port) = (free_port(), free_port().to_string());
        let epmd = program("epmd");
        let registry = Keeper::new(
            None,
            "KILL",
            &[&epmd, "-address", "127.0.0.1", "-port", &registry_port],
        );
        registry.start(|| TcpStream::connect(format!("127.0.0.1:{registry_port}")).is_ok());

        // Told that systemd watches it, the script becomes the node, so that a kill reaches it.
        let script = format!(
            "export PATH='{erlang}':$PATH HOME=$PWD LANG=C.UTF-8 RUNNING_UNDER_SYSTEMD=true \
                ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT={registry_port} ERL_CRASH_DUMP_SECONDS=0 \
                ERL_FLAGS='-start_epmd false +sbwt none +sbwtdcpu none +sbwtdio none' \
                RABBITMQ_NODENAME=test@localhost RABBITMQ_DIST_PORT={peer_port} RABBITMQ_LOGS=- \
                RABBITMQ_CONFIG_FILE=$PWD/rabbitmq.conf RABBITMQ_MNESIA_BASE=$PWD/data \
                RABBITMQ_LOG_BASE=$PWD/log RABBITMQ_ENABLED_PLUGINS_FILE=$PWD/plugins
             exec '{server}'",
            erlang = Path::new(&epmd)
                .parent()
                .expect("a program is in a folder")
                .display(),
            peer_port = free_port(),
            server = program("rabbitmq-server"),
        );
        let node = Keeper::new(None, "KILL", &["sh", "-c", &script]);
        let settings = format!(
            "listeners.tcp.1 = 127.0.0.1:{port}\ndistribution.listener.interface = 127.0.0.1\n{settings}\n"
        );
        for (file, text) in [("rabbitmq.conf", settings.as_str()), ("plugins", "[].")] {
            std::fs::write(node.folder().join(file), text).expect("a writable folder");
        }
        let rabbit = Self {
            node,
            _registry: registry,
            port,
        };
        rabbit.resume();
        rabbit
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Kills it with SIGKILL.
    pub fn stop(&self) {
        self.node.stop();
    }

    pub fn resume(&self) {
        self.node.start(|| Publisher::connect(self.port).is_ok());
    }

    /// A new, durable queue.
    pub fn queue(&self, kind: QueueKind) -> Queue {
        let name = format!("orders {}", CREATED.fetch_add(1, Ordering::Relaxed));
        self.queue_named(&name, kind)
    }

    pub fn queue_named(&self, name: &str, kind: QueueKind) -> Queue {
        let queue = Queue {
            name: name.to_owned(),
            port: self.port,
        };
        let kind = match kind {
            QueueKind::Classic => "classic",
            QueueKind::Quorum => "quorum",
        };
        queue
            .publisher()
            .declare(&queue.name, Some(kind))
            .expect("the queue is declared");
        queue
    }
}

/// Each call connects anew, so it outlives restarts. One that fails panics.
pub struct Queue {
    pub name: String,
    port: u16,
}

impl Queue {
    /// The user is `guest`, and so is the password, which the url leaves out.
    pub fn url(&self) -> String {
        self.url_via(self.port)
    }

    pub fn url_via(&self, port: u16) -> String {
        format!("amqp://guest@127.0.0.1:{port}")
    }

    fn publisher(&self) -> Publisher {
        Publisher::connect(self.port).expect("the test broker accepts connections")
    }

    /// Each message is an id and a body. They are durable when it returns.
    pub fn publish<B: AsRef<[u8]>>(&self, messages: impl IntoIterator<Item = (Option<String>, B)>) {
        self.publish_with(&[], messages);
    }

    /// `headers` are the fields of an AMQP 0-9-1 table.
    pub fn publish_with<B: AsRef<[u8]>>(
        &self,
        headers: &[u8],
        messages: impl IntoIterator<Item = (Option<String>, B)>,
    ) {
        self.publisher()
            .publish(&self.name, headers, messages)
            .expect("the broker confirms the messages");
    }

    /// The messages that no consumer holds.
    pub fn depth(&self) -> u32 {
        self.publisher()
            .declare(&self.name, None)
            .expect("the queue exists")
    }

    /// The broker ends its consumers' links, and leaves their connections open.
    pub fn delete(&self) {
        self.publisher()
            .delete(&self.name)
            .expect("the queue is deleted");
    }

    /// Makes a classic queue of the same name, after `delete`.
    pub fn declare_again(&self) {
        self.publisher()
            .declare(&self.name, Some("classic"))
            .expect("the queue is declared");
    }
}
