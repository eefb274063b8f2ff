//! Packs short tasks into jobs of a sensible length.

use crate::spec::slurm::Settings;

/// Groups tasks into jobs by their expected seconds, the longest first. A job lasts up to `job_seconds`. It is made
/// shorter to use all the allowed jobs, but not below a tenth of that, where start-up time would dominate.
pub fn pack(seconds: &[f64], settings: &Settings) -> Vec<Vec<usize>> {
    let even = seconds.iter().sum::<f64>() / settings.most_jobs as f64;
    let length = even.clamp(settings.job_seconds / 10.0, settings.job_seconds);
    let mut order: Vec<usize> = (0..seconds.len()).collect();
    order.sort_by(|&a, &b| seconds[b].total_cmp(&seconds[a]));
    let mut jobs = Vec::<Vec<usize>>::new();
    let mut load = 0.0;
    for task in order {
        match jobs.last_mut().filter(|_| load + seconds[task] <= length) {
            Some(job) => job.push(task),
            None => {
                jobs.push(vec![task]);
                load = 0.0;
            }
        }
        load += seconds[task];
    }
    jobs
}

#[cfg(test)]
mod tests {
    use super::{Settings, pack};

    #[test]
    fn jobs_fill_the_cluster_without_becoming_tiny_or_long() {
        let sizes = |seconds: &[f64]| pack(seconds, &Settings::default()).iter().map(Vec::len).collect::<Vec<_>>();
        assert_eq!(sizes(&[1.0; 100]), [30, 30, 30, 10]);
        assert_eq!(sizes(&[1.0; 20_000]), [100; 200]);
        assert_eq!(sizes(&[2.0; 60_000]), [150; 400]);
        assert_eq!(pack(&[1.0, 900.0, 2.0], &Settings::default()), [vec![1], vec![2, 0]]);
    }
}
