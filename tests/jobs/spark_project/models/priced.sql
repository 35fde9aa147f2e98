{{ config(materialized='ephemeral') }}
select id as order_id, buyer as customer_id, cents / 100 as amount from {{ source('raw', 'orders') }}
