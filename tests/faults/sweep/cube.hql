select city, os, grouping__id, count(*), sum(amount), max(id), stddev(score) from visits group by city, os with cube;
select city, os, count(distinct uid), count(distinct if(id > 2, uid, null)), count(distinct id), sum(distinct amount)
from visits group by city, os with cube;
select uid, tags, month(seen), count(distinct city, os), min(city) from visits group by uid, tags, month(seen) with rollup;
-- One id in many cells.
select a, b, c, count(distinct os) from (select 'one-operating-system' os) one
lateral view posexplode(split(space(6), ' ')) x as a, p lateral view posexplode(split(space(6), ' ')) y as b, q
lateral view posexplode(split(space(4), ' ')) z as c, r
group by a, b, c grouping sets ((a), (b, c), ());
-- States that grow.
select city, os, count(distinct uid), collect_set(uid), percentile(id, 0.5), percentile_approx(score, 0.5), last(uid)
from visits group by city, os with cube;
set skep.cube.method=hash;
select city, os, count(*), count(distinct uid), collect_list(id) from visits group by city, os with cube;
