package frameworks

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/scope/scope/scopehttp"
)

// Echo returns a gateway built on echo. Serve it with http.ListenAndServe, in
// place of the router's Start.
func Echo(engine *Engine) http.Handler {
	// echo.WrapMiddleware works too. From outside, scopehttp also sees the body of
	// an error that a handler returns.
	return scopehttp.Handler(echoRouter(engine))
}

func echoRouter(engine *Engine, middleware ...echo.MiddlewareFunc) *echo.Echo {
	router := echo.New()
	router.Use(middleware...)
	router.Use(echoTenant)
	router.GET("/v1/models", func(c echo.Context) error { return c.JSON(http.StatusOK, echo.Map{"data": []string{}}) })
	router.POST(ChatPath, func(c echo.Context) error {
		resp, err := engine.Forward(c.Request().Context(), c.Request().Body)
		if err != nil {
			return echo.ErrBadGateway
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return echo.NewHTTPError(resp.StatusCode)
		}
		return relay(c.Response(), resp)
	})
	return router
}

// echoTenant runs on every route. Only those that generate tokens count as requests.
func echoTenant(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		tenant := c.Request().Header.Get("X-Tenant")
		if tenant == "" {
			return echo.ErrUnauthorized
		}
		scopehttp.Timer(c.Request().Context()).SetAttr("tenant", tenant)
		return next(c)
	}
}
