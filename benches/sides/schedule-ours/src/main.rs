//! site-agent's `Schedule`.

use calendar::{Rule, Weekday, ZONE};
use site_agent_schedule::{Schedule, Week, Zone};

fn main() -> workload::Result<()> {
    calendar::measure_schedule(|rule| {
        let schedule = match rule {
            Rule::Daily => Schedule::daily("08:00"),
            Rule::Weekly => Schedule::weekly([Weekday::Mon], "08:00"),
            Rule::Day31 => Schedule::monthly(31, "08:00"),
            Rule::FirstMonday => Schedule::monthly_on(Week::First, Weekday::Mon, "08:00"),
        }?;
        let zone: Zone = ZONE.name().parse()?;
        Ok(move |after| schedule.next_after(after, &zone))
    })
}
