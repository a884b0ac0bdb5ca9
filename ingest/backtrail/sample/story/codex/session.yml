cwd: /home/dev/code/storefront
model: gpt-5.5
hours_ago: 26
opening_tokens: 9400
permissions: |-
  <permissions instructions>
  You may write inside the workspace. Ask before anything that needs the network.
  </permissions instructions>
instructions: |
  The shop that customers see. Files in public/ are served as they are.
prompt: Search engines are listing the basket and account pages. Keep them out, and leave the teas in.
steps:
  - say: I'll see what the site tells crawlers today, and which routes are private.
    script:
      - cmd: ls public
        out: |
          favicon.svg
          sitemap.xml
      - cmd: cat public/sitemap.xml
        out: |
          <urlset><url><loc>https://shop.example/teas</loc></url></urlset>
  - say: There is no `robots.txt`, and the sitemap lists only the teas. I'll add one.
    script:
      - add: public/robots.txt
        content: |
          User-agent: *
          Disallow: /basket
          Disallow: /account
          Sitemap: https://shop.example/sitemap.xml
      - cmd: git status --short
        out: |
          ?? public/robots.txt
  - say: >-
      I added `public/robots.txt`, which asks crawlers to stay out of `/basket` and `/account`. Pages that are already
      listed can take some weeks to drop out.
