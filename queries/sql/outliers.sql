-- Which of these identical machines is slow?
-- Each device's newest run of a benchmark is set against the median of three or more like it. It is
-- slow if its whole interval is worse than that median by `threshold`, and it lies `deviations`
-- robust standard deviations out. A row is a device's worst case in one benchmark.
-- Imported runs count only where they name their machine.
-- $threshold = 0.05: the smallest shortfall that counts, as a fraction
-- $deviations = 5: how far outside the other devices' scatter it must lie
-- heading: machine_name machine_id pci_address model backend driver_version source run_id
WITH visits AS (
    SELECT run_id, device_id, benchmark, started_at, recorded_at, driver_version,
        concat_ws('|', source, hardware, backend, driver_name) AS fleet,
        concat_ws('|', machine_id, machine_name, coalesce(unit_id, device_id)) AS device
    FROM measured
    WHERE coalesce(machine_id, machine_name) IS NOT NULL
    GROUP BY run_id, device_id, benchmark, started_at, recorded_at, driver_version, source, hardware,
        backend, driver_name, machine_id, machine_name, unit_id
),
last_visits AS (
    SELECT run_id, device_id, benchmark, fleet, device
    FROM visits
    QUALIFY row_number() OVER (
        PARTITION BY fleet, device, benchmark
        ORDER BY started_at DESC, recorded_at DESC, run_id, driver_version DESC, device_id
    ) = 1
),
newest AS (
    SELECT machine_name, machine_id, pci_address, coalesce(model, reported_name) AS model, backend,
        driver_version, run_id, source, benchmark, params, variant, unit, value, higher_is_better,
        status, case_id, variant_id, fleet, device,
        CASE WHEN higher_is_better THEN coalesce(ci_high, value) ELSE coalesce(ci_low, value) END
            AS kindest
    FROM measured JOIN last_visits USING (run_id, device_id, benchmark)
),
centred AS (
    SELECT *, median(value) OVER (PARTITION BY fleet, case_id, variant_id, unit) AS median,
        count(*) OVER (PARTITION BY fleet, case_id, variant_id, unit) AS devices
    FROM newest
    WHERE status = 'ok' AND value > 0
),
rated AS (
    SELECT *, CASE WHEN higher_is_better THEN value / median ELSE median / value END AS ratio,
        1.4826 * median(abs(ln(value / median))) OVER (PARTITION BY fleet, case_id, variant_id, unit)
            AS scatter
    FROM centred
    WHERE devices >= 3
),
slow AS (
    SELECT *, count(*) OVER (PARTITION BY fleet, device, benchmark) AS slow_cases
    FROM rated
    WHERE -ln(ratio) > $deviations * scatter
        AND CASE WHEN higher_is_better THEN kindest * (1 + $threshold) < median
            ELSE kindest > median * (1 + $threshold) END
)
SELECT machine_name, machine_id, pci_address, model, backend, benchmark, params, value, median, unit,
    ratio, slow_cases, devices, driver_version, variant, source, run_id
FROM slow
QUALIFY row_number() OVER (PARTITION BY fleet, device, benchmark ORDER BY ratio, case_id, variant_id) = 1
ORDER BY ratio, fleet, device, benchmark
