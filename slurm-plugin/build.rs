fn main() {
    // slurmctld 22.05 unloads a plugin that is unlisted, while its threads still hold our locals.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
