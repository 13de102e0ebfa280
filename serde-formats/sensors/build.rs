//! Compiles the `.proto` files, with no need for `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=schemas");
    let files = protox::compile(["fillmore_labs/kafka/sensors/proto/v1/state_duration.proto"], ["schemas"])?;
    Ok(prost_build::compile_fds(files)?)
}
