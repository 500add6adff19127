fn main() {
    wasm_bindgen_futures::spawn_local(anyorder_web::worker::run());
}
