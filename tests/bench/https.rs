//! The mock behind TLS, which `socat` provides.

use std::net::{TcpListener, TcpStream};

use serde_json::json;
use testkit::{Plan, wait_until};

use crate::measure::{Bench, median, median_ms, report, report_against, succeed, time_ms};

const CERTIFICATE: &str = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
    -keyout key.pem -out cert.pem -subj /CN=mock -addext subjectAltName=IP:127.0.0.1 \
    -addext basicConstraints=CA:FALSE";

pub fn run(bench: &Bench) {
    let (plain, world) = (bench.world(), bench.world());
    if world.shell(&format!("command -v socat && {CERTIFICATE}")).code != Some(0) {
        return testkit::skip("HTTPS needs socat and openssl");
    }
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let _front = world.spawn_shell(&format!(
        "exec socat OPENSSL-LISTEN:{},bind=127.0.0.1,fork,nodelay,cert=cert.pem,key=key.pem,verify=0 \
         TCP:{},nodelay",
        address.port(),
        bench.model.url().trim_start_matches("http://"),
    ));
    wait_until("socat listens", || TcpStream::connect(address).is_ok());
    world.settings(json!({"providers": {"http": {"base_url": format!("https://{address}")}}}));
    let play = |plan| {
        let prompt = bench.model.prompt(plan);
        let mut command = world.command(&["--yes", "--max-turns", "1000", "-p", &prompt]);
        succeed(command.env("SSL_CERT_FILE", world.project.join("cert.pem")));
        prompt
    };

    report("the first one-shot, with the handshake", time_ms(|| play(Plan::default())), "ms");
    let one_shot = median_ms(100, || play(Plan::default()));
    report_against("a later one", one_shot, "HTTP", bench.one_shot_ms(&plain, &[]));
    let turns = Plan::repeat(50, "bash", json!({"command": "true"}));
    let turn = median(bench.turns_ms(&play(turns.clone())));
    report_against("one turn", turn, "HTTP", bench.turn_ms(&plain, &["--yes"], turns));
}
