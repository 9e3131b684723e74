select id, name, region from visits join cities on city = name;
select id, name, tags from visits left join cities on city = name and size > id;
select id, name from visits right join cities on city = name;
select place, name from visits full join cities on city = name and size < 5;
select uid from visits left semi join cities on city = name;
select uid from visits left anti join cities on city = name and size > id;
select uid, name from visits cross join cities;
select id, name from visits full join cities on id > size + 3;
select a.id, b.id from visits a join visits b on a.tags <=> b.tags;
-- Run-time filters on partitions and rows.
select name from cities where upper(region) = (select upper(max(region)) from cities);
select id from visits where id + 1 > (select min(size) from cities) and id < (select max(size) + 1 from cities);
select name from cities order by region, name limit 1;
