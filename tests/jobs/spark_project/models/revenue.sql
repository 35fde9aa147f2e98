{{ config(materialized='incremental', incremental_strategy='merge', unique_key='customer_id') }}
select c.id as customer_id, c.contact, sum(o.amount) as revenue
from {{ ref('orders') }} o
join {{ source('raw', 'customers') }} c on c.id = o.customer_id
group by 1, 2
