//! Builds the console's browser half, and leaves its files, compressed, for `src/console` to embed.

use std::{
    env,
    error::Error,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::Read,
    path::{Path, PathBuf},
    process::Command,
};

use wasm_bindgen_cli_support::Bindgen;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const WASM_TARGET: &str = "wasm32-unknown-unknown";
/// In the order of the cascade.
const STYLES: [&str; 19] = [
    "tokens",
    "base",
    "icons",
    "shell",
    "layout",
    "controls",
    "tables",
    "instance",
    "graph",
    "operations",
    "rows",
    "captures",
    "deploying",
    "schedules",
    "security",
    "logs",
    "charts",
    "domain",
    "preferences",
];
/// What the outer build sets for the server, or for clippy, and the wasm build must not inherit.
const OUTER_SETTINGS: [&str; 5] = [
    "CARGO_ENCODED_RUSTFLAGS",
    "RUSTFLAGS",
    "RUSTC_WORKSPACE_WRAPPER",
    "CLIPPY_ARGS",
    "CARGO_BUILD_BUILD_DIR",
];

fn main() {
    for watched in ["app", "crates/model", "style"] {
        println!("cargo::rerun-if-changed={watched}");
    }
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    require_wasm_target()?;
    let wasm = compile_wasm(&target_folder(&out)?.join("console"))?;
    Bindgen::new()
        .input_path(wasm)
        .web(true)?
        .omit_default_module_path(false)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(&out)?;

    let styles = STYLES.map(|name| fs::read(format!("style/{name}.css")));
    let styles = styles.into_iter().collect::<std::io::Result<Vec<_>>>()?;
    fs::write(out.join("console.css"), styles.concat())?;
    fs::copy("style/icon.svg", out.join("icon.svg"))?;
    fs::copy("app/start.js", out.join("start.js"))?;
    pack(&out)
}

fn require_wasm_target() -> Result<()> {
    let printed = Command::new(env::var("RUSTC")?)
        .args(["--print", "target-libdir", "--target", WASM_TARGET])
        .output()?;
    if Path::new(String::from_utf8(printed.stdout)?.trim()).is_dir() {
        return Ok(());
    }
    Err(
        format!("The console needs Rust's wasm target. Run: rustup target add {WASM_TARGET}")
            .into(),
    )
}

/// `OUT_DIR` is `TARGET_FOLDER/[TRIPLE/]PROFILE/build/PACKAGE/out`.
fn target_folder(out: &Path) -> Result<PathBuf> {
    let mut folder = out
        .ancestors()
        .nth(4)
        .ok_or("OUT_DIR is too short")?
        .to_owned();
    if folder.ends_with(env::var("TARGET")?) {
        folder.pop();
    }
    Ok(folder)
}

/// One folder and one profile serve debug, release and clippy builds alike.
fn compile_wasm(folder: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .args([
            "rustc",
            "--locked",
            "-p",
            "app",
            "--lib",
            "--crate-type",
            "cdylib",
        ])
        .args([
            "--features",
            "hydrate",
            "--target",
            WASM_TARGET,
            "--profile",
            "wasm",
        ])
        .arg("--target-dir")
        .arg(folder);
    for setting in OUTER_SETTINGS {
        cargo.env_remove(setting);
    }
    if !cargo.status()?.success() {
        return Err(format!("The console did not compile for {WASM_TARGET}.").into());
    }
    Ok(folder.join(WASM_TARGET).join("wasm/app.wasm"))
}

/// Compresses each file, and names them together after their content, so they can be cached for good.
fn pack(out: &Path) -> Result<()> {
    let mut hasher = DefaultHasher::new();
    for name in [
        "app.js",
        "app_bg.wasm",
        "start.js",
        "console.css",
        "icon.svg",
    ] {
        let bytes = fs::read(out.join(name))?;
        bytes.hash(&mut hasher);

        let (mut gzip, mut brotli) = (Vec::new(), Vec::new());
        flate2::read::GzEncoder::new(&bytes[..], flate2::Compression::best())
            .read_to_end(&mut gzip)?;
        brotli::CompressorReader::new(&bytes[..], 4096, 11, 22).read_to_end(&mut brotli)?;
        fs::write(out.join(format!("{name}.gz")), gzip)?;
        fs::write(out.join(format!("{name}.br")), brotli)?;
    }
    println!(
        "cargo::rustc-env=CONSOLE_FINGERPRINT={:016x}",
        hasher.finish()
    );
    Ok(())
}
