//! `SIMULATOR_SEEDS=10000` runs more seeds than the default.

use tidemill_api::OrderedStore;
use tidemill_engine::{Faults, Simulator};

use super::*;

fn payments() -> Topic<String, Vec<u8>> {
    Topic::new("in", Utf8, Bytes)
}

/// Forwards, repartitions, and keeps two stores: sums that a zero deletes, and the last three numbers by a scan.
fn ledger() -> Topology {
    let app = Topology::new();
    let (totals, latest) = (app.store("totals", Utf8, Int64), app.store("latest", Utf8, Int64));
    let numbers = app.stream_by_key(&Topic::new("in", Utf8, Int64), "by-key", Utf8, |key, _| Ok(key));
    numbers
        .clone()
        .process([totals.id()], move |context, key, number| {
            let totals = context.store(totals)?;
            // A failed read is swallowed, as careless code would.
            let sum = totals.get(&key).ok().flatten().unwrap_or(&0) + number;
            if number == 0 {
                totals.delete(&key)?
            } else {
                totals.put(&key, sum)?
            }
            context.forward(key, sum);
            if number % 17 == 1 { Err("refused after the put".into()) } else { Ok(()) }
        })
        .to(&sums());
    numbers
        .map(|key, number| (format!("again-{key}"), number))
        .repartition("again", Utf8, Int64)
        .process([latest.id()], move |context, key, number| {
            let latest = context.store(latest)?;
            let kept: Vec<_> = latest.prefix(format!("{key}/").as_bytes())?.collect::<Result<_, _>>()?;
            let next =
                kept.last().map_or(Ok(0), |(last, _)| last[key.len() + 1..].parse().map(|n: u32| n + 1))?;
            latest.put(&format!("{key}/{next:05}"), number)?;
            if kept.len() == 3 {
                latest.delete(&kept[0].0)?;
            }
            context.forward(key, kept.iter().map(|(_, number)| number).sum::<i64>());
            Ok(())
        })
        .to(&sums());
    app
}

fn simulate(seed: u64) -> (Vec<(String, i64)>, Faults) {
    let (mut simulator, mut random) = (Simulator::new(seed, ledger).unwrap(), fastrand::Rng::with_seed(seed));
    let (mut totals, mut history) = (BTreeMap::new(), BTreeMap::<_, Vec<i64>>::new());
    let (mut expected, mut refused) = (Vec::new(), 0);
    for _ in 0..300 {
        let (key, number) = (random.u32(..24), random.i64(-100..1000).max(0));
        let bytes = if random.u8(..30) == 0 { vec![0] } else { number.to_be_bytes().to_vec() };
        if bytes.len() == 1 || number % 17 == 1 {
            refused += 1;
        } else {
            let sum = totals.remove(&key).unwrap_or(0) + number;
            totals.extend((number != 0).then_some((key, sum)));
            let history = history.entry(key).or_default();
            expected.extend([
                (key.to_string(), sum),
                (format!("again-{key}"), history.iter().rev().take(3).sum()),
            ]);
            history.push(number);
        }
        if key % 2 == 0 {
            // On another partition than its key's, so that it must be forwarded.
            append(simulator.log(), "in", key / 2 % 4, &key.to_string(), Some(&bytes));
            simulator.run(random.u32(..12))
        } else {
            simulator.pipe(&payments(), key.to_string(), bytes)
        }
        .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
    simulator.settle().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    let results = simulator.read(&sums()).unwrap();
    assert_eq!(by_key(results.clone()), by_key(expected), "seed {seed}");
    assert_eq!(simulator.dead_letters().unwrap().len(), refused, "seed {seed}");
    (results, simulator.faults())
}

#[test]
fn nothing_is_lost_or_doubled_under_any_seeds_faults() {
    let seeds = std::env::var("SIMULATOR_SEEDS").map_or(300, |seeds| seeds.parse().unwrap());
    let mut struck = [0; 6];
    for seed in 0..seeds {
        let Faults { crashes, stops, lost_sessions, refusals, uncertain_commits, disk_faults, .. } =
            simulate(seed).1;
        let counts = [crashes, stops, lost_sessions, refusals, uncertain_commits, disk_faults];
        struck.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }
    println!("crashes, stops, lost sessions, refusals, uncertain commits, disk faults: {struck:?}");
    assert!(struck.iter().all(|&count| count >= seeds), "{struck:?}");
}

#[test]
fn a_seed_repeats_its_run() {
    assert_eq!(simulate(7), simulate(7));
    assert_ne!(simulate(7).1, simulate(8).1);
}
