package frameworks

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/scope/scope"
	"github.com/scope/scope/scopehttp"
)

// GRPC returns a gateway with one streaming method, /chat.Chat/Generate. It takes
// a prompt, and sends the answer's pieces.
func GRPC(engine *Engine) *grpc.Server {
	server := grpc.NewServer(grpc.StreamInterceptor(TimeStream))
	// protoc generates this description for a real service.
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "chat.Chat",
		Streams: []grpc.StreamDesc{{
			StreamName:    "Generate",
			ServerStreams: true,
			Handler:       func(_ any, stream grpc.ServerStream) error { return generate(engine, stream) },
		}},
	}, nil)
	return server
}

func generate(engine *Engine, stream grpc.ServerStream) error {
	var prompt wrapperspb.StringValue
	if err := stream.RecvMsg(&prompt); err != nil {
		return err
	}
	usage, err := engine.Generate(stream.Context(), prompt.GetValue(), func(text string) error {
		return stream.SendMsg(wrapperspb.String(text))
	})
	scopehttp.Timer(stream.Context()).Usage(usage.Prompt, usage.Output)
	return err
}

// TimeStream is an interceptor that times each streaming call as a request, and
// each message that it sends as a token. If some of your methods stream other
// things, tell them apart by info.FullMethod.
func TimeStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	ctx := stream.Context()
	// With the context, the timer can tell a client that left from a failure.
	timer := scope.NewTokenTimer(scope.InContext(ctx))
	timer.SetAttr("route", info.FullMethod)
	if ids := metadata.ValueFromIncomingContext(ctx, "x-request-id"); len(ids) > 0 {
		timer.SetID(ids[0])
	}
	err := handler(server, &timedStream{ServerStream: stream, ctx: scopehttp.NewContext(ctx, timer), timer: timer})
	timer.Fail(err) // A nil error is a normal end.
	return err
}

type timedStream struct {
	grpc.ServerStream
	ctx   context.Context
	timer *scope.TokenTimer
}

func (s *timedStream) Context() context.Context { return s.ctx }

func (s *timedStream) SendMsg(message any) error {
	if err := s.ServerStream.SendMsg(message); err != nil {
		return err
	}
	s.timer.Token()
	return nil
}
