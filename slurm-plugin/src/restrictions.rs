//! The fields of a descriptor that forbid a change, for the native plugin and for Lua alike.
//!
//! `dagfit.lua` and `native.rs` must pass on every field that is named here.

use dagfit::slurm::request::counts_features;

/// A descriptor's fields by Slurm's names. One that is empty or absent is `None`.
pub trait Descriptor<'a> {
    fn text(&self, field: &str) -> Option<&'a [u8]>;
    fn count(&self, field: &str) -> Option<u32>;
}

/// Each field, and the option that sets it. Slurm checks these against the job's size.
const PINNING: [(&str, &str); 9] = [
    ("req_nodes", "--nodelist"),
    ("tres_per_job", "--gpus"),
    ("ntasks_per_tres", "--ntasks-per-gpu"),
    ("plane_size", "--distribution=plane"),
    ("core_spec", "--core-spec"),
    ("max_cpus", "a limit on CPUs"),
    ("burst_buffer", "--bb"),
    ("clusters", "--clusters"),
    ("network", "--network"),
];

/// These rule nodes out, so a feature or a partition of dagfit's choice may leave none.
const NARROWING: [(&str, &str); 17] = [
    ("reservation", "--reservation"),
    ("exc_nodes", "--exclude"),
    ("tres_per_node", "--gres"),
    ("tres_per_socket", "--gpus-per-socket"),
    ("cpus_per_tres", "--cpus-per-gpu"),
    ("mem_per_tres", "--mem-per-gpu"),
    ("licenses", "--licenses"),
    ("batch_features", "--batch"),
    ("cluster_features", "--cluster-constraint"),
    ("contiguous", "--contiguous"),
    ("req_switch", "--switches"),
    ("pn_min_tmp_disk", "--tmp"),
    ("sockets_per_node", "--sockets-per-node"),
    ("cores_per_socket", "--cores-per-socket"),
    ("threads_per_core", "--threads-per-core"),
    ("ntasks_per_socket", "--ntasks-per-socket"),
    ("ntasks_per_core", "--ntasks-per-core"),
];

/// The first option that fixes the job's size.
pub fn pinned_by<'a>(job: &impl Descriptor<'a>) -> Option<&'static str> {
    let is_counted = |field| job.text(field).is_some_and(counts_features);
    let is_component = job.count("het_job_offset").is_some_and(|offset| offset < u32::MAX - 1);
    first_set(job, &PINNING)
        .or(is_component.then_some("a heterogeneous job"))
        .or((job.count("overcommit") == Some(1)).then_some("--overcommit"))
        .or((is_counted("features") || is_counted("prefer")).then_some("a count of features"))
}

/// The first option that rules out nodes in a way that the site description cannot follow.
pub fn narrowed_by<'a>(job: &impl Descriptor<'a>) -> Option<&'static str> {
    let of_tasks = |field| amount(job, field).unwrap_or(1);
    let implied = of_tasks("ntasks_per_node").saturating_mul(of_tasks("cpus_per_task"));
    let has_floor = amount(job, "pn_min_cpus") > Some(implied);
    first_set(job, &NARROWING)
        .or(has_gres_per_task(job).then_some("--gpus-per-task"))
        .or(has_floor.then_some("--mincpus"))
}

/// Whether the job asks for GPUs or other generic resources in any way.
pub fn has_gres<'a>(job: &impl Descriptor<'a>) -> bool {
    let fields = ["tres_per_job", "tres_per_node", "tres_per_socket"];
    fields.iter().any(|field| job.text(field).is_some()) || has_gres_per_task(job)
}

/// From Slurm 23.11 on, `--cpus-per-task` is listed here too.
fn has_gres_per_task<'a>(job: &impl Descriptor<'a>) -> bool {
    let resources = job.text("tres_per_task").map(|list| list.split(|&letter| letter == b','));
    resources.into_iter().flatten().any(|resource| !resource.starts_with(b"cpu"))
}

fn first_set<'a>(
    job: &impl Descriptor<'a>,
    fields: &[(&str, &'static str)],
) -> Option<&'static str> {
    let is_set = |field| match job.count(field) {
        Some(_) => amount(job, field).is_some(),
        None => job.text(field).is_some(),
    };
    fields.iter().find(|(field, _)| is_set(field)).map(|&(_, option)| option)
}

/// A count that asks for something: not zero, nor "unset" or "unlimited" in 16 or 32 bits.
fn amount<'a>(job: &impl Descriptor<'a>, field: &str) -> Option<u32> {
    job.count(field).filter(|count| !matches!(count, 0 | 0xfffe | 0xffff | 0xffff_fffe..))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As Lua passes them: every value is text.
    impl<'a> Descriptor<'a> for &[(&str, &'a str)] {
        fn text(&self, field: &str) -> Option<&'a [u8]> {
            self.iter().find(|(name, _)| *name == field).map(|(_, value)| value.as_bytes())
        }

        fn count(&self, field: &str) -> Option<u32> {
            str::from_utf8(self.text(field)?).ok()?.parse().ok()
        }
    }

    fn restrictions(fields: &[(&str, &str)]) -> [Option<&'static str>; 2] {
        [pinned_by(&fields), narrowed_by(&fields)]
    }

    #[test]
    fn what_sbatch_fills_in_by_itself_forbids_nothing() {
        let plain = [
            ("contiguous", "0"),
            ("core_spec", "65534"),
            ("ntasks_per_core", "65535"),
            ("het_job_offset", "4294967294"),
            ("overcommit", "254"),
            ("tres_per_task", "cpu=4"),
            ("cpus_per_task", "4"),
            ("ntasks_per_node", "2"),
            ("pn_min_cpus", "8"),
            ("features", "[a|b]&ib"),
        ];
        assert_eq!(restrictions(&plain), [None, None]);
    }

    #[test]
    fn an_option_forbids_the_changes_that_it_could_have_refused() {
        let pins = |option| [Some(option), None];
        assert_eq!(restrictions(&[("prefer", "slow*3")]), pins("a count of features"));
        assert_eq!(restrictions(&[("het_job_offset", "0")]), pins("a heterogeneous job"));
        let narrows = |option| [None, Some(option)];
        let gpus = [("tres_per_task", "cpu=2,gres/gpu=1")];
        assert_eq!(restrictions(&gpus), narrows("--gpus-per-task"));
        assert_eq!(restrictions(&[("pn_min_cpus", "8")]), narrows("--mincpus"));
    }

    #[test]
    fn both_routes_pass_on_every_field() {
        for (field, _) in PINNING.iter().chain(&NARROWING) {
            assert!(include_str!("../dagfit.lua").contains(&format!("\"{field}\"")), "{field}");
            assert!(include_str!("native.rs").contains(&format!(" {field}")), "{field}");
        }
    }
}
